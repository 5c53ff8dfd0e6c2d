// Runs on the `api` back end, with a model that is a pure function of what it sees. A prompt is a plan: a name, and then
// the uses of tools to make. The answer is a digest of the instructions and of every result.
import { createHash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { apiBackend } from '../../src/backends/api/index.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { finishRun } from '../support/run.js'

export const read = (file_path) => ['Read', { file_path }]
export const write = (file_path, content) => ['Write', { file_path, content }]
export const grep = (pattern) => ['Grep', { pattern }]
export const glob = (pattern) => ['Glob', { pattern }]
export const bash = (command) => ['Bash', { command }]
/** Reads the file that the last result names. */
export const follow = ['Follow']

export const plan = (name, ...steps) => JSON.stringify([name, ...steps])
export const call = (name, steps, options = {}) =>
  `agent(${JSON.stringify(plan(name, ...steps))}, ${JSON.stringify({ label: name, ...options })})`
export const together = (...calls) => `return await Promise.all([${calls.join(', ')}])`

export function pureModel({ messages, system, toolResults }) {
  const [name, ...steps] = JSON.parse(messages[0].text.split('\n')[0])
  const here = /Working directory: (\/.*)/.exec(system)?.[1] ?? 'a worktree'
  // An error names a file by its whole path, and no answer may depend on a temporary folder's name.
  const last = toolResults.at(-1)?.replaceAll(`${here}/`, '') ?? ''
  const step = steps[toolResults.length]
  if (step?.[0] === 'Say') return step[1].replace('$HERE', here)
  if (step) {
    const [tool, input] = step[0] === 'Follow' ? read(/[\w/]+\.txt/.exec(last)?.[0] ?? 'none') : step
    const scratch = / go in (\S+),/.exec(system)?.[1] ?? ''
    return {
      toolCalls: [
        { name: tool, input: JSON.parse(JSON.stringify(input).replace('$HERE', here).replace('$SCRATCH', scratch)) },
      ],
    }
  }
  const seen = JSON.stringify([messages[0].text, system.match(/^RULE.*/gm), toolResults]).replaceAll(here, '')
  return `${name} ${createHash('sha256').update(seen).digest('hex').slice(0, 12)}`
}

export async function inputsWorld(files = {}, defaults = {}) {
  const model = await startFakeModel(pureModel)
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
  const backend = apiBackend({ env })
  onTestFinished(async () => {
    await backend.traits.close()
    await model.close()
  })
  const options = {
    cwd: tempDir(),
    runsDir: tempDir(),
    backend,
    reuse: 'inputs',
    promptCache: { staggerMs: 0 },
    ...defaults,
  }
  writeFiles(options.cwd, files)
  const journal = (runId) => join(options.runsDir, runId, 'journal.jsonl')
  return {
    ...{ model, env, options, cwd: options.cwd, journal },
    edit: (changes) => writeFiles(options.cwd, changes),
    rewrite: (runId, change) => writeFileSync(journal(runId), change(readFileSync(journal(runId), 'utf8'))),
    /** `ran` names the calls that went to an agent, and `why` has what each was told to have changed. */
    async run(source, more = {}) {
      const outcome = await finishRun(source, { ...options, ...more })
      const started = new Set(outcome.of('try-started').map(({ agentId }) => agentId))
      const ran = outcome.of('agent-queued').flatMap(({ agentId, label }) => (started.has(agentId) ? label : []))
      return { ...outcome, ran, why: outcome.of('agent-rerun').map(({ reason, input }) => input ?? reason) }
    },
  }
}
