// A sample for each peer's adapter, so that they do not rot. docs/conformance.md has the commands that run every case.
import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { isSurprise, type Report } from '../../src/conformance/report.js'
import { parseExpectedFailures, runSuite, selectCases } from '../../src/conformance/run-suite.js'
import { toolPath } from '../support/tools.js'
import { CAPS, SUITE } from './support.js'

/** Runs the named cases against a peer, with the list of its known failures. */
async function score(adapter: string, engine: string, names: string[]) {
  const path = packagePath('fixtures/conformance/adapters', adapter)
  const expectedFailures = parseExpectedFailures(readFileSync(`${path}.failures.txt`, 'utf8'), adapter, SUITE.cases)
  const cases = selectCases(SUITE.cases, { names, features: [] })
  const command: [string, ...string[]] = [process.execPath, `${path}.mjs`, engine]
  const report = (await runSuite({ ...SUITE, cases }, { ...CAPS, jobs: 1, command, expectedFailures })) as Report
  return { ...report, surprises: report.cases.filter(isSurprise) }
}

it('Claude Code passes a sample, but for a known difference', async () => {
  const ids = ['retry-says-what-was-wrong', 'dead-import-refused', 'stopped-run-goes-on', 'failure-reruns-the-rest']
  expect(await score('claude-code', toolPath('claude'), ids)).toMatchObject({ surprises: [], passed: 3, failed: 1 })
})

it('pi-subagents passes a sample, but for a known difference', async () => {
  const ids = [
    'agent/label-and-phase',
    'syntax-error-refused',
    'stopped-agent-is-a-failure',
    'workflow-by-name',
    'strict-mode',
  ]
  expect(await score('pi-subagents', packagePath('test/peers'), ids)).toMatchObject({
    surprises: [],
    passed: 4,
    failed: 1,
  })
})
