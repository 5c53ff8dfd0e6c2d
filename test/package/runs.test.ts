import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { CordonError, runWorkflow, startWorkflow } from '../../dist/index.js'
import { applyPatches, listPatches, listRuns, readRun, readRunEvents } from '../../dist/runs.js'
import { cliWorld, tempDir, writeFiles } from '../support/cli.js'
import { makeRepository, snapshot } from '../support/repository.js'

test('a host lists and reads runs that are live, ended or damaged', async () => {
  const runsDir = join(tempDir(), 'runs')
  expect(await listRuns(runsDir)).toEqual([])
  const script = "return [await agent('one', { label: 'first' }), await agent('two')]"
  const hang = ({ prompt }) => (prompt === 'two' ? new Promise(() => {}) : { text: '1' })
  const run = startWorkflow(script, { backend: hang, runsDir, args: { a: 1 } })
  const { runId } = run
  const live = { status: 'running', calls: [{ label: 'first', status: 'done' }, { status: 'running' }] }
  await vi.waitFor(async () => expect(await readRun(runId, runsDir)).toMatchObject(live), { timeout: 100_000 })
  run.stop()
  await run.outcome
  await runWorkflow(script, { backend: () => ({ text: '2' }), runsDir, resume: runId })
  writeFiles(runsDir, { 'broken/journal.jsonl': 'nonsense\nmore\n' })

  const statuses = Object.fromEntries((await listRuns(runsDir)).map((each) => [each.runId, each.status]))
  expect(statuses).toEqual({ [runId]: 'completed', broken: 'damaged' })
  expect(await readRun(runId, runsDir)).toMatchObject({ result: ['1', '2'], attempt: 2, attempts: 2, args: { a: 1 } })
  expect(await readRun(runId, runsDir, { attempt: 1 })).toMatchObject({ status: 'stopped' })
  const prompts = []
  for await (const event of readRunEvents(runId, runsDir)) if (event.type === 'agent-queued') prompts.push(event.prompt)
  expect(prompts.slice(0, 2)).toEqual(['one', 'two'])
  const error = await readRun(`../runs/${runId}`, runsDir).catch((thrown) => thrown)
  expect([error instanceof CordonError, error.code]).toEqual([true, 'unknown-run'])
})

test('a host applies patches under the rules of the command line, and shares its record of them', async () => {
  const world = cliWorld()
  const { runsDir } = world
  const { cwd } = makeRepository({ 'a.txt': 'a\n', 'b.txt': 'b\n' })
  const backend = (request) => {
    writeFiles(request.cwd, { [request.prompt]: 'new\n' })
    return { text: '' }
  }
  const script = "for (const file of ['a.txt', 'b.txt', 'CLAUDE.md']) await agent(file, { isolation: 'worktree' })"
  const { runId } = await runWorkflow(script, { backend, cwd, runsDir, policy: { allow: 'write' } })
  const { patches } = await listPatches(runId, runsDir, { agentIds: [0] })
  expect(patches.map(({ files, path }) => [files, readFileSync(path, 'utf8').includes('+new')])).toEqual([
    [['a.txt'], true],
  ])

  writeFileSync(join(cwd, 'b.txt'), 'mine\n')
  const apply = async (options) => (await applyPatches(runId, runsDir, options)).patches.map(({ status }) => status)
  await expect(apply({ dryrun: true })).rejects.toThrow('options.dryrun is unknown')
  expect(await apply({ dryRun: true, agentIds: [0] })).toEqual(['applied'])
  expect(snapshot(cwd)).toEqual({ 'a.txt': 'a\n', 'b.txt': 'mine\n' })
  expect(await apply()).toEqual(['applied', 'conflict', 'refused'])
  expect(snapshot(cwd)).toEqual({ 'a.txt': 'new\n', 'b.txt': 'mine\n' })
  expect(process.exitCode).toBeFalsy()
  const { stdout } = await world.run(['apply', runId, '--agent', '0', '--json'])
  expect(JSON.parse(stdout).patches).toMatchObject([{ agentId: 0, status: 'present' }])
})
