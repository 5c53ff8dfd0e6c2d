import { cpSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import { toRemote } from '../../../src/backends/temporal/coordinator.js'
import { ProgressLog } from '../../../src/backends/temporal/progress.js'
import { serveTry } from '../../../src/backends/temporal/serve.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { commit, git, makeRepository } from '../../support/repository.js'
import { finishRun } from '../../support/run.js'
import { scripted, toolWorld } from '../../tools/support.js'

/** A run whose back end hands each try straight to a worker in another checkout. */
function fleet(own) {
  toolWorld()
  vi.stubEnv('CORDON_HOME', tempDir())
  const { cwd } = makeRepository({ 'packages/a/note': 'ours' })
  const checkout = tempDir()
  cpSync(cwd, checkout, { recursive: true })
  const backend = async (request, { toolState, report }) => {
    const log = Object.assign(new ProgressLog(1, {}), { add: report })
    const { outcome, patch } = await serveTry(
      toRemote(request, toolState),
      { ...own, cwd: checkout },
      log,
      new AbortController().signal,
    )
    return { ...outcome, patch }
  }
  const traits = { ownWorktrees: true, borrowsTools: true }
  const run = (source, options) => finishRun(source, { cwd, backend: Object.assign(backend, { traits }), ...options })
  return { cwd, checkout, run }
}

test('a worker starts a call in its own copy of the folder, and opens only the added folders that it allows', async () => {
  const [shared, withheld] = [tempDir(), tempDir()]
  for (const folder of [shared, withheld]) writeFiles(folder, { note: 'added' })
  const { checkout, run } = fleet({ backend: scripted, policy: { allow: 'read', network: false, dirs: [shared] } })
  writeFiles(checkout, { 'packages/a/note': 'theirs' })
  const { result, failures, warnings } = await run(
    `return parallel(args.map((cwd) => () => agent('[["Read",{"file_path":"note"}]]', { cwd })))`,
    { args: ['packages/a', shared, withheld], policy: { dirs: [shared, withheld] } },
  )
  expect(result).toEqual(['["1\\ttheirs"]', '["1\\tadded"]', null])
  expect(failures).toMatchObject([{ cause: 'blocked', message: expect.stringContaining('outside the project') }])
  expect(warnings).toContainEqual(expect.stringContaining(`withholds ${withheld}`))
})

test("a worker's worktree starts from the run's HEAD as it is then, and what does not come back is named", async () => {
  const backend = ({ cwd, isolation }) => {
    if (isolation) git(cwd, 'switch', '-qc', 'fix')
    commit(isolation ? cwd : world.cwd, { [isolation ? 'second' : 'first']: '' })
    git(world.checkout, 'fetch', '-q', world.cwd)
    writeFiles(world.cwd, { draft: '' })
    return { text: git(cwd, 'ls-files') }
  }
  const world = fleet({ backend, policy: { allow: 'write', network: false } })
  const source = "await agent('A'); return agent('B', { isolation: 'worktree' })"
  const { result, patches, warnings } = await world.run(source, {
    policy: { allow: 'write' },
  })
  expect(result).toContain('first')
  expect(patches).toMatchObject([{ files: ['second'], base: git(world.cwd, 'rev-parse', 'HEAD') }])
  expect(warnings).toContainEqual(expect.stringContaining('do not come back from a worker (fix)'))
  expect(warnings).toContainEqual(expect.stringContaining('uncommitted work (draft)'))
  expect(git(world.checkout, 'branch', '--list', 'fix')).toBe('')
})
