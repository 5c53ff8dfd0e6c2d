// The tests of the dialect: every case of the suite, against Cordon, through the door that any other engine takes.
import { afterAll, expect, it, vi } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { Engine } from '../../src/conformance/engine.js'
import { CAPS, SUITE } from './support.js'

// Some cases mostly wait, so three at once keep two cores busy.
vi.setConfig({ maxConcurrency: 3 })

const idle: Engine[] = []
afterAll(() => Promise.all(idle.map((engine) => engine.close())))

for (const each of SUITE.cases) {
  it.concurrent(`${each.clause} ${each.id}`, async () => {
    const engine =
      idle.pop() ?? new Engine({ ...CAPS, command: [process.execPath, packagePath('dist', 'conformance-adapter.js')] })
    const differences = await engine.test(each)
    idle.push(engine)
    expect(differences, each.description).toEqual([])
  })
}
