import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { tempDir } from '../support/cli.js'
import { echo, finishRun } from '../support/run.js'

it('has a call in the journal before its agent starts', async () => {
  const runsDir = tempDir()
  const backend = ({ runId }) => ({ text: readFileSync(join(runsDir, runId, 'journal.jsonl'), 'utf8') })
  const script = `
    const last = async (prompt) => JSON.parse((await agent(prompt)).trim().split('\\n').at(-1))
    return [await last('A'), await last('B')]`
  const { result } = await finishRun(script, { runsDir, backend })
  expect(result).toMatchObject([{ agentId: 0 }, { agentId: 1 }])
})

it('can resume whatever a back end says of a tool', async () => {
  const runsDir = tempDir()
  const backend = (request, { report }) => {
    for (const via of [null, { skill: null, plugin: 7 }]) report({ type: 'tool-start', id: '1', tool: 'Read', via })
    return echo(request)
  }
  const { runId } = await finishRun("return agent('A')", { runsDir, backend })
  expect(await finishRun("return agent('A')", { runsDir, resume: runId })).toMatchObject({ agents: { reused: 1 } })
})

it('keeps what a back end does to a definition from later calls', async () => {
  const backend = ({ definition }) => ({ text: String(definition.tools.push('Bash')) })
  const script = "const ask = () => agent('A', { agentType: 'Explore' }); return [await ask(), await ask()]"
  const { result } = await finishRun(script, { backend })
  expect(result[1]).toBe(result[0])
})

it('refuses a project whose path goes through a file', async () => {
  const file = join(tempDir(), 'file')
  writeFileSync(file, '')
  expect(await finishRun('', { cwd: join(file, 'project') })).toMatchObject({ error: { code: 'invalid-options' } })
})

it.skipIf(process.platform === 'win32')('warns when only the ending finds no room in the journal', () => {
  const host = `
    import { runWorkflow } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url).href)}
    const { status, warnings } = await runWorkflow("return 'x'.repeat(1e6)", { backend() {}, runsDir: process.argv[1] })
    console.log(JSON.stringify({ status, warnings }))`
  const command = [process.execPath, '--input-type=module', '-e', host, tempDir()]
  const printed = execFileSync('sh', ['-c', 'ulimit -f 100; exec "$@"', 'sh', ...command], { encoding: 'utf8' })
  expect(JSON.parse(printed)).toEqual({
    status: 'completed',
    warnings: [expect.stringContaining('cannot be recorded')],
  })
})
