// 200 agents on the `api` back end, beside Claude Code's own Workflow tool. Both are whole commands, 16 at once.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { cordonRun, timeCommand } from '../commands.mjs'
import { interleave, median, peakMb, spread } from '../measure.mjs'
import { CLAUDE, withModel } from '../model.mjs'
import { judged, table } from '../report.mjs'
import { fanOut } from '../scripts.mjs'

const { script, expected } = fanOut(200)

async function sample({ pid, done }, resultIn) {
  const mb = await peakMb(pid, done, 25)
  const { ms, stdout } = await done
  assert.deepEqual(resultIn(stdout), expected)
  return { ms, mb }
}

const cordon = () =>
  withModel((place) => sample(cordonRun(script, ['--backend', 'api', '--concurrency', '16'], place), JSON.parse))

export function workflowResult(stdout) {
  const events = stdout.trim().split('\n').map(JSON.parse)
  const { output_file } = events.find(({ subtype }) => subtype === 'task_notification')
  return JSON.parse(readFileSync(output_file, 'utf8')).result
}

const claudeCode = () =>
  withModel((place) => {
    place.env.CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS = '16'
    const command = [CLAUDE, '-p', '--verbose', '--output-format', 'stream-json', '--allowedTools', 'Workflow']
    return sample(timeCommand(command, place, 'Run the workflow.'), workflowResult)
  }, script)

export async function measure(rounds = 5) {
  const samples = await interleave({ cordon, claudeCode }, { rounds, warmUps: 1 })
  const row = (title, field, judge) => {
    const [ours, theirs] = Object.values(samples).map((each) => each.map((one) => one[field]))
    return [title, spread(ours), spread(theirs), judged(median(theirs) / median(ours), judge)]
  }
  table(
    ['200 agents', 'Cordon on `api`', "Claude Code's Workflow tool", 'Claude Code to Cordon'],
    [row('ms', 'ms', { atLeast: 5 }), row('Peak MB', 'mb', { atLeast: 1 })],
  )
}
