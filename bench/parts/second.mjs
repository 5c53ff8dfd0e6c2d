// What a second audit costs after 3 files have changed, beside Claude Code's Workflow tool. BENCH_FILES sets the size.
import assert from 'node:assert/strict'
import { auditor, auditScript, writeSources } from '../audit.mjs'
import { cordonRun, timeCommand } from '../commands.mjs'
import { CLAUDE, withModel } from '../model.mjs'
import { table } from '../report.mjs'
import { workflowResult } from './api.mjs'

const FILES = Number(process.env.BENCH_FILES ?? 500)
const script = auditScript(FILES)

function twice(run, workflow) {
  const { bill, reply } = auditor()
  return withModel(
    async (place) => {
      const billed = async () => {
        Object.assign(bill, { requests: 0, tokens: 0 })
        return { result: await run(place), ...bill }
      }
      writeSources(place.folder, Array(FILES).keys())
      const first = await billed()
      writeSources(place.folder, [0, 1, 2], 1)
      return [first, await billed()]
    },
    workflow,
    reply,
  )
}

export async function measure() {
  const flags = ['--backend', 'api', '--concurrency', '16', '--reuse', 'inputs']
  const ours = await twice(async (place) => JSON.parse((await cordonRun(script, flags, place).done).stdout))
  const theirs = await twice(async (place) => {
    place.env.CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS = '16'
    const command = [CLAUDE, '-p', '--verbose', '--output-format', 'stream-json', '--allowedTools', 'Workflow']
    return workflowResult((await timeCommand(command, place, 'Run the workflow.').done).stdout)
  }, script)
  assert.deepEqual(...[ours, theirs].map((runs) => runs.map(({ result }) => result)))
  assert.notEqual(ours[0].result, ours[1].result)
  const figure = (value) => Math.round(value).toLocaleString('en-US')
  const row = (title, at, field) => [title, figure(ours[at][field]), figure(theirs[at][field])]
  table(
    [`${FILES} files and a summary`, 'Cordon on `api`', "Claude Code's Workflow tool"],
    [
      row('First run, requests', 0, 'requests'),
      row('First run, tokens', 0, 'tokens'),
      row('Second run, requests', 1, 'requests'),
      row('Second run, tokens', 1, 'tokens'),
    ],
  )
}
