// A whole `cordon run`, beside the two process starts that it cannot avoid.
import assert from 'node:assert/strict'
import { setUpRuntime } from '../../dist/index.js'
import { cordonRun, timeCommand } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'
import { sequence } from '../scripts.mjs'

export async function measure(rounds = 21) {
  const place = scratch()
  const { node, isolatedVm } = await setUpRuntime()
  const isolate = `new (require(${JSON.stringify(isolatedVm)}).Isolate)().createContextSync()`
  const bare = (command) => async () => (await timeCommand(command, place).done).ms
  const times = await interleave(
    {
      '`cordon run`, one rehearsed agent': async () => {
        const { ms, stdout } = await cordonRun(sequence(1).script, ['--backend', 'rehearsal', '--json'], place).done
        assert.equal(typeof JSON.parse(stdout).result[0], 'string')
        return ms
      },
      '`node -e 0`': bare([process.execPath, '-e', '0']),
      'An empty sandbox': bare([node, '--no-node-snapshot', '--jitless', '--no-warnings', '-e', isolate]),
    },
    { rounds, warmUps: 2 },
  )
  const [cordon, host, sandbox] = Object.values(times).map(median)
  table(
    ['ms', ...Object.keys(times), 'Cordon to their sum'],
    [['Cold start', ...Object.values(times).map(spread), judged(cordon / (host + sandbox), { atMost: 1.25 })]],
  )
}
