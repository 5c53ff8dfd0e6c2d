// Bun, from its makers' package, as the host of the library and of the command line.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { isRunning, sandboxPids } from '../sandbox/process-tree.js'
import { CLI, cliWorld, writeFiles } from '../support/cli.js'
import { byTurn, startFakeModel } from '../support/fake-model/index.js'
import { BUN } from './install.js'

async function listen(answer) {
  const server = createServer(answer)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

/** Has an agent under Bun make these calls, one to a turn. Gives what the host printed, and what the model was told. */
async function hostWith(calls, policy) {
  const world = cliWorld({
    'a.txt': 'one\ntwo\n',
    '.env': 'MARKER',
    'flow.js': "return await agent('Work', { model: 'local' })",
  })
  const model = await startFakeModel(
    byTurn(...calls.map(([name, input]) => ({ toolCalls: [{ name, input }] })), 'done'),
  )
  onTestFinished(() => model.close())
  const program = [BUN, packagePath('test/package/hosts/journaled.mjs')]
  const { status, stdout, stderr } = await world.run(['flow.js', model.url, JSON.stringify(policy)], { program })
  expect([status, stderr]).toEqual([0, ''])
  const printed = JSON.parse(stdout)
  expect(printed.first).toMatchObject({ status: 'completed', result: 'done' })
  const told = model.requests.slice(1).map(({ toolResults }) => toolResults.at(-1))
  return { ...printed, world, told }
}

test('an agent reads, searches, fetches, writes and runs a confined command, and a resume pays nothing', async () => {
  const site = await listen((_, response) => response.end('from the site'))
  const { node, first, resumed, world, told } = await hostWith(
    [
      ['Read', { file_path: 'a.txt' }],
      ['Grep', { pattern: 'tw.', output_mode: 'content' }],
      ['Glob', { pattern: '*.txt' }],
      ['Write', { file_path: 'new/b.txt', content: 'written' }],
      ['Bash', { command: 'cat new/b.txt .env; echo made > c.txt' }],
      ['Bash', { command: `curl -sS http://${site}/` }],
      ['WebFetch', { url: `http://${site}/` }],
    ],
    { allow: 'write', run: true, hosts: [site] },
  )
  const expected = ['two', 'a.txt:2:two', 'a.txt', 'b.txt', 'written', 'from the site', 'from the site']
  expect(told).toEqual(expected.map((text) => expect.stringContaining(text)))
  expect(told.join()).not.toContain('MARKER')
  expect(readFileSync(join(world.project, 'c.txt'), 'utf8')).toBe('made\n')
  expect(resumed).toMatchObject({ status: 'completed', result: 'done', agents: { reused: 1 } })
  expect(first.containment).toEqual(['isolate', 'process', 'memory-cap', 'bubblewrap'])
  expect(String(execFileSync(node, ['-p', 'typeof Bun']))).toBe('undefined\n')
})

test('a spare sandbox waits, serves the next run, and neither holds the host nor outlives it', async () => {
  const world = cliWorld()
  writeFiles(world.project, {
    'host.mjs': `import { runWorkflow } from '${packagePath('dist/index.js')}'
      const run = async () => console.log((await runWorkflow('return 7', { backend() {} })).result)
      await run()
      process.stdin.on('data', run)`,
  })
  const { child, output, done } = world.start([], { program: [BUN, 'host.mjs'] })
  const spareAfter = (printed) =>
    vi.waitFor(
      () => {
        expect(output.stdout).toBe(printed)
        const pids = sandboxPids(child.pid)
        expect(pids).not.toEqual([])
        return pids
      },
      { timeout: 60_000, interval: 250 },
    )
  child.stdin.write('\n')
  await spareAfter('7\n7\n').then(() => child.stdin.write('\n'))
  const spare = await spareAfter('7\n7\n7\n')
  child.stdin.end()
  expect(await done).toMatchObject({ status: 0, stderr: '' })
  await vi.waitFor(() => expect(spare.filter(isRunning)).toEqual([]), { timeout: 60_000, interval: 250 })
})

test('the command line runs a script on a program, and ends one that never yields', async () => {
  const world = cliWorld({ 'flow.js': "log(await agent('Greet')); for (;;) {}" })
  const args = ['run', 'flow.js', '--command', 'touch ran; echo hello', '--limit', 'cpuSliceMs=500', '--yes', '--json']
  const { stdout } = await world.run(args, { program: [BUN, CLI] })
  expect(JSON.parse(stdout)).toMatchObject({ status: 'failed', error: { code: 'cpu-limit' } })
  expect(existsSync(join(world.project, 'ran'))).toBe(true)
})
