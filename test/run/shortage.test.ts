import { spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { AgentError } from '../../src/contract/errors.js'
import { CLI, cliWorld } from '../support/cli.js'
import { finishRun } from '../support/run.js'

const NOBODY = ['unshare', '--user', '--map-user=54321', '--map-group=54321']
const fanOut = (size) => `return parallel(Array.from({ length: ${size} }, (_, at) => () => agent('p' + at)))`

/** Runs the CLI through a wrapper that limits it. */
function limited(world, wrapper: string[], args: string[], env = world.env) {
  const [program, ...rest] = [...wrapper, process.execPath, CLI, ...args]
  return spawnSync(program, rest, { cwd: world.project, env, encoding: 'utf8' })
}

test('100 agents at once lose nothing to a limit of 400 descriptors', () => {
  const world = cliWorld({ 'w.js': fanOut(100) })
  const flags = ['--yes', '--json', '--concurrency', '100', '--command', 'sleep 0.3; echo ok']
  const { stdout } = limited(world, ['sh', '-c', 'ulimit -n 400; exec "$@"', 'sh'], ['run', 'w.js', ...flags])
  const { result, warnings } = JSON.parse(stdout)
  expect(result).toEqual(Array(100).fill('ok'))
  expect(warnings.join()).toContain('ulimit -n')
})

test('a host that has used up its descriptors lives, and its agent runs once there are some', () => {
  const world = cliWorld()
  const entry = (name) => JSON.stringify(new URL(`../../dist/${name}.js`, import.meta.url).href)
  const host = `
    import { closeSync, openSync } from 'node:fs'
    import { runWorkflow } from ${entry('index')}
    import { commandBackend } from ${entry('backends/command')}
    const held = []
    const command = commandBackend({ command: 'echo ok' })
    const backend = (request, context) => {
      try { while (request.try === 1) held.push(openSync('/dev/null')) } catch {}
      return command(request, context).finally(() => held.splice(0).forEach((file) => closeSync(file)))
    }
    console.log(JSON.stringify(await runWorkflow('return [await agent("a"), await agent("b")]', { backend })))`
  const args = ['-c', 'ulimit -n 200; exec "$@"', 'sh', process.execPath, '--input-type=module', '-e', host]
  const { stdout, stderr } = spawnSync('sh', args, { cwd: world.project, env: world.env, encoding: 'utf8' })
  expect(stderr).toBe('')
  expect(JSON.parse(stdout).result).toEqual(['ok', 'ok'])
})

test.each([
  ['processes', 'The command exited with status 2: sh: 1: Cannot fork'],
  ['processes', 'bash: fork: retry: Resource temporarily unavailable'],
  ['processes', 'could not be started in /work: spawn /bin/sh EAGAIN'],
  ['disk space', "ENOSPC: no space left on device, mkdtemp '/tmp/cordon-agent-'"],
  ['disk space', 'claude exited with status 1: ENOSPC: no space left on device, write', 'server-error'],
  ['file descriptors', 'https://example.com: fetch failed: connect EMFILE', 'unreachable'],
])('with room for three agents and no more %s, all finish (%s)', async (resource, message, kind = 'failed') => {
  let running = 0
  const backend = async () => {
    try {
      if (++running > 3) throw new AgentError(kind, message)
      await sleep(5)
      return { text: 'ok' }
    } finally {
      running--
    }
  }
  const { result, warnings, of } = await finishRun(fanOut(20), { backend })
  // That event says that the run waits for the provider.
  expect(of('backoff')).toEqual([])
  expect(result).toEqual(Array(20).fill('ok'))
  expect(warnings).toEqual([expect.stringContaining(`short of ${resource}`)])
})

test("a provider's words about a shortage fail that agent alone", async () => {
  const backend = () => {
    throw new AgentError('failed', 'HTTP 400: Invalid value "ENOSPC"')
  }
  expect(await finishRun(fanOut(1), { backend })).toMatchObject({ status: 'completed', result: [null], warnings: [] })
})

test('a disk that stays full stops the run, and gives the script no null', async () => {
  const world = cliWorld({ 'w.js': fanOut(3) })
  const stopped = await world.run(['run', 'w.js', '--yes', '--json', '--command', '/bin/echo x >/dev/full'])
  expect(JSON.parse(stopped.stdout)).toMatchObject({
    status: 'stopped',
    agents: { failed: 0 },
    error: { message: expect.stringContaining('short of disk space') },
  })
  const resumed = await world.run(['resume', 'last', '--yes', '--json', '--command', 'echo ok'])
  expect(JSON.parse(resumed.stdout).result).toEqual(['ok', 'ok', 'ok'])
})

test.runIf(process.platform === 'linux')('a user with no home and no passwd entry needs only CORDON_HOME', () => {
  const world = cliWorld({ 'w.js': 'return agent("a")' })
  const { HOME, CORDON_HOME, ...bare } = world.env
  const run = (env) => limited(world, NOBODY, ['run', 'w.js', '--yes', '--command', 'echo ok'], env)
  expect(run({ ...bare, CORDON_HOME })).toMatchObject({ status: 0, stdout: '"ok"\n' })
  expect(run(bare)).toMatchObject({ status: 2, stderr: expect.stringContaining('Set HOME or CORDON_HOME') })
})

test.runIf(process.platform === 'linux')("an empty HOME does not make the project's settings the user's own", () => {
  const world = cliWorld({ '.claude/settings.json': '{ "cordon": { "policy": { "allow": "shell" } } }' })
  expect(limited(world, NOBODY, ['config'], { ...world.env, HOME: '' }).stdout).toMatch(/policy\.allow\s+"?read/)
})
