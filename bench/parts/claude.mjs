// 200 agents on the `claude` back end, beside the same calls of the CLI started by hand.
import assert from 'node:assert/strict'
import { cordonRun, timeCommand } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { CLAUDE, withModel } from '../model.mjs'
import { judged, table } from '../report.mjs'
import { fanOut } from '../scripts.mjs'

const AT_ONCE = 2
const { script, expected, agents } = fanOut(200)
const BY_HAND = [
  ...[CLAUDE, '-p', '--verbose', '--restricted', '--strict-mcp-config', '--no-session-persistence'],
  ...['--output-format', 'stream-json', '--include-partial-messages'],
  ...['--tools', 'Read,Glob,Grep', '--permission-mode', 'dontAsk'],
]

async function cordon(place) {
  const { ms, stdout } = await cordonRun(script, ['--backend', 'claude', '--concurrency', `${AT_ONCE}`], place).done
  assert.deepEqual(JSON.parse(stdout), expected)
  return ms
}

async function byHand(place) {
  place.env.CLAUDE_CODE_DISABLE_WORKFLOWS = '1'
  const answers = []
  let next = 0
  const lane = async () => {
    for (let at = next++; at < agents; at = next++) {
      const { stdout } = await timeCommand(BY_HAND, place, `Task ${at}`).done
      answers[at] = JSON.parse(stdout.trim().split('\n').at(-1)).result
    }
  }
  const start = performance.now()
  await Promise.all(Array.from({ length: AT_ONCE }, lane))
  assert.deepEqual(answers, expected)
  return performance.now() - start
}

export async function measure(rounds = 3) {
  const times = await interleave({ ours: () => withModel(cordon), theirs: () => withModel(byHand) }, { rounds })
  const ratio = judged(median(times.ours) / median(times.theirs), { atMost: 1.1 })
  table(
    [`200 agents, ${AT_ONCE} at once`, 'Cordon on `claude`', 'By hand', 'Cordon to by hand'],
    [['ms', spread(times.ours), spread(times.theirs), ratio]],
  )
}
