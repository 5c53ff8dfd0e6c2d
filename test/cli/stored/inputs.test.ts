import { expect, it } from 'vitest'
import { call, inputsWorld, read, together } from '../../journal/inputs-world.js'
import { connect } from '../../mcp/support.js'
import { cliWorld, writeFiles } from '../../support/cli.js'

it('offers the rule, previews it, says what it saved, and reruns one agent of a run that has ended', async () => {
  const { env, model } = await inputsWorld()
  const script = together(call('a', [read('a.txt'), read('.env')]), call('b', [read('b.txt')]))
  const world = cliWorld({ 'a.txt': 'red', 'b.txt': 'tan', 'audit.js': script })
  const cordon = (...args) => world.run(args, { env })
  const audit = (...flags) => cordon('run', 'audit.js', '--backend', 'api', '--yes', ...flags)
  await audit()
  expect((await audit()).stderr).toMatch(/2 agents saw just what.*--reuse inputs would have saved 75 tokens/)
  writeFiles(world.project, { 'b.txt': 'ten' })
  model.requests.length = 0
  expect((await audit('--reuse', 'inputs', '--dry-run')).stdout).toMatch(/#0 +a +saved.*#1 +b +input changed: b\.txt/s)
  expect(model.requests).toEqual([])
  expect((await audit('--reuse', 'inputs')).stderr).toMatch(/Saved by reuse: 1 agent, 45 tokens.*\$/)

  await cordon('prune', '--keep', '1', '--yes')
  expect(await audit('--reuse', 'inputs', '--fail-on-denied')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('1 reused'),
  })
  expect(JSON.parse((await cordon('rerun', 'last', 'b', '--yes', '--json')).stdout).agents).toMatchObject({
    live: 1,
    reused: 1,
  })
})

it('takes the rule in a call over MCP', async () => {
  const { env } = await inputsWorld()
  const { run } = await connect(cliWorld({ 'a.txt': 'red' }), ['--backend', 'api', '--yes'], { env })
  const script = together(call('a', [read('a.txt')]))
  const { result } = await run({ script })
  expect(await run({ script, reuse: 'inputs' })).toMatchObject({ result, agents: { live: 0, reused: 1 } })
})
