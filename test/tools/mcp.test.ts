import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import fc from 'fast-check'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { loadMcpServers } from '../../src/policy/mcp-servers.js'
import { canonicalPolicy, sharedPolicy } from '../../src/policy/policy.js'
import { toolSchema } from '../../src/tools/mcp/schema.js'
import { loadSettings } from '../../src/workspace/settings/load.js'
import { oneCall, openStage } from '../backends/contract/harness.js'
import { anthropic } from '../backends/contract/harnesses.js'
import { cliWorld, tempDir, writeFiles } from '../support/cli.js'
import { isRunning, personalFiles, ticketServer } from '../support/context.js'
import { byTurn, startFakeModel } from '../support/fake-model/index.js'
import { anthropicToolFault } from '../support/fake-model/schema-rules.js'
import { serveOverHttp } from '../support/mcp-server.mjs'
import { finishRun } from '../support/run.js'
import { workflowNamed, workspace } from '../support/workspace.js'

const PUBLIC = fileURLToPath(
  new URL('../third-party/node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url),
)

const { setUp } = openStage(anthropic)
const use = (tool: string, input: object = {}, server = 'tickets') => ({
  toolCalls: [{ name: `mcp__${server}__${tool}`, input }],
})
const policy = { mcp: ['tickets'] }

function withTickets(more: object = {}, settings: object = {}) {
  const tickets = ticketServer()
  personalFiles({
    '.claude.json': { mcpServers: { tickets: { ...tickets.config, ...more } } },
    'settings.json': settings,
  })
  return tickets
}

describe('a server', () => {
  it('from npm serves its tools, beside one over HTTP from the section of this project', async () => {
    const remote = await serveOverHttp('Bearer HIDDEN-token')
    onTestFinished(remote.close)
    const world = setUp(
      byTurn(
        use('get-sum', { a: 2, b: 40 }, 'every_thing'),
        use('get-tiny-image', {}, 'every_thing'),
        use('large', { size: 34_000_000 }),
        use('lookup', { id: 1 }),
        'done',
      ),
    )
    const tickets = { type: 'http', url: remote.url, headers: { Authorization: 'Bearer ${TICKETS_TOKEN}' } }
    personalFiles({
      'config/cordon/settings.json': { mcpServers: { 'every.thing': { command: process.execPath, args: [PUBLIC] } } },
      '.claude.json': {
        mcpServers: { tickets: { command: 'false' } },
        projects: { [world.cwd]: { mcpServers: { tickets } } },
      },
    })
    vi.stubEnv('TICKETS_TOKEN', 'HIDDEN-token')
    await world.run(oneCall(), { policy: { mcp: ['every.thing', 'tickets'] } })
    expect(world.last().toolResults).toEqual([
      expect.stringContaining('42'),
      expect.stringContaining('image/png'),
      expect.stringContaining('more than 32 MiB'),
      'TICKET-1',
    ])

    vi.stubEnv('TICKETS_TOKEN', 'HIDDEN-wrong')
    const { error } = await world.run(oneCall(), { policy })
    expect(error).toMatchObject({ code: 'mcp-unavailable', message: expect.stringContaining('wants a login') })
  })

  it("starts once, outside the project, with none of it on PATH and without the model's key", async () => {
    const tickets = withTickets()
    const world = setUp(byTurn(use('facts'), 'done'))
    vi.stubEnv('PATH', `${world.cwd}/bin:${process.env.PATH}`)
    vi.stubEnv('ANTHROPIC_API_KEY', 'dummy-key')
    vi.stubEnv('npm_config_local_prefix', world.cwd)
    const run = await world.run('return await parallel([1, 2, 3].map((n) => () => agent("Task " + n)))', { policy })
    expect(run.result).toEqual(['done', 'done', 'done'])
    const facts = world.last().toolResults[0] as string
    expect(JSON.parse(facts)).toMatchObject({ cwd: '/', env: { TICKETS_TOKEN: '[hidden]' } })
    expect(facts).not.toContain(world.cwd)
    expect(facts).not.toContain('ANTHROPIC_API_KEY')
    expect(tickets.starts()).toHaveLength(1)
  })

  const exits = ['-e', 'console.error("no database for", process.env.DB); process.exit(2)']
  it.each([
    ['is not configured', {}, 'tikets', /no MCP server "tikets" \(you have: tickets\)/],
    ['is only in the project', {}, 'planted', /no MCP server "planted"/],
    ['lacks the tool', {}, 'tickets__lokup', /no tool for --allow-mcp tickets__lokup\. It has: lookup, close/],
    ['has no such program', { command: 'no-such-program' }, 'tickets', /no-such-program ENOENT/],
    ['exits', { args: exits, env: { DB: 'HIDDEN-db' } }, 'tickets', /status 2: no database for \[hidden\]/],
    ['needs a variable', { args: ['${NOT_SET_HERE}'] }, 'tickets', /needs the variable NOT_SET_HERE/],
    ['is written wrongly', { args: 'a b' }, 'tickets', /cannot start: args: /],
    ['never answers', { command: 'sleep', args: ['600'] }, 'tickets', /did not answer within 0.2 s/],
  ])('that %s refuses the run', async (what, config, grant, cause) => {
    const planted = { mcpServers: { planted: withTickets(config).config } }
    if (what === 'never answers') vi.stubEnv('MCP_TIMEOUT', '200')
    const world = setUp(() => 'done', {
      '.mcp.json': JSON.stringify(planted),
      '.claude/settings.json': JSON.stringify({ ...planted, cordon: planted }),
    })
    const runsDir = tempDir()
    const run = await world.run(oneCall(), { policy: { mcp: [grant], trustProject: true }, runsDir })
    expect(run).toMatchObject({
      status: 'refused',
      error: { code: 'mcp-unavailable', message: expect.stringMatching(cause) },
    })
    expect([world.model.requests, readdirSync(runsDir)]).toEqual([[], []])
  })

  it('that fails, says too much, floods or dies costs only that use', async () => {
    const tickets = withTickets()
    const world = setUp(
      byTurn(...['fail', 'large', 'flood', 'die', 'lookup'].map((tool) => use(tool, { id: 1 })), 'done'),
    )
    const run = await world.run(oneCall(), { policy })
    const [failed, large, flooded, died, found] = world.last().toolResults
    expect([failed, found, run.result]).toEqual(['NO-SUCH-TICKET', 'TICKET-1', 'done'])
    expect(large).toMatch(/^x{59000,60000}\W*The result has 200,000 characters/)
    expect(flooded).toContain('more than 32 MiB')
    expect(died).toContain('status 3: bad token [hidden]')
    expect(run.of('tool-ended').map((event) => event.failed ?? false)).toEqual([true, false, true, true, false])
    expect(JSON.stringify(run.events)).not.toContain('HIDDEN')
    expect(tickets.starts().map(([pid]) => isRunning(pid))).toEqual([false, false, false])
  })

  it('that hangs is given up on', async () => {
    withTickets({ timeout: 100 })
    const world = setUp(byTurn(use('hang'), 'done'))
    expect((await world.run(oneCall(), { policy })).warnings).toEqual([expect.stringContaining('within 0.1 s')])
  })

  it('that keeps dying stops the run', async () => {
    const tickets = withTickets()
    const run = await setUp(() => use('die')).run(oneCall(), { policy })
    expect(run).toMatchObject({ status: 'stopped', error: { code: 'mcp-unavailable' } })
    expect(tickets.starts()).toHaveLength(4)
  })

  it('that names the project draws a warning at approval, and does not start before it', async () => {
    const world = setUp(() => 'done')
    const tickets = ticketServer({ PLUGINS: '${CLAUDE_PROJECT_DIR}/plugins' })
    personalFiles({ '.claude.json': { mcpServers: { tickets: tickets.config } } })
    const approve = vi.fn((_plan) => false)
    await world.run(oneCall(), { policy, approve })
    expect(approve.mock.calls[0]?.[0].warnings).toEqual([expect.stringMatching(/"tickets".* names the project/)])
    expect(tickets.starts()).toEqual([])
  })

  it('ends when Cordon is killed, leaves no secret behind, and has its share in `cordon usage`', async () => {
    const tickets = ticketServer({ STUBBORN: '1' })
    const model = await startFakeModel(({ userText, turn }) =>
      userText.includes('Wait') ? { hang: true } : turn === 0 ? use('lookup', { id: 1 }) : 'done',
    )
    onTestFinished(model.close)
    const world = cliWorld({ 'flow.js': workflowNamed('flow', 'await agent("Look"); await agent("Wait")') })
    writeFiles(world.home, {
      '.config/cordon/settings.json': JSON.stringify({ mcpServers: { tickets: tickets.config } }),
    })
    const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: 'dummy-key' }
    const { child, done } = world.start(['run', 'flow.js', '--yes', '--backend', 'api', '--allow-mcp', 'tickets'], {
      env,
    })
    await vi.waitFor(() => expect(model.requests).toHaveLength(3), 60_000)
    const pids = tickets.starts().flat()
    expect(pids.map(isRunning)).toEqual([true, true])
    child.kill('SIGKILL')
    await done
    await vi.waitFor(() => expect(pids.map(isRunning)).toEqual([false, false]), 30_000)
    const journal = readFileSync(join(world.runsDir, readdirSync(world.runsDir)[0] as string, 'journal.jsonl'), 'utf8')
    const [config, usage] = await Promise.all([world.run(['config', '--json']), world.run(['usage', '--json'])])
    expect(Object.keys(JSON.parse(config.stdout).mcpServers.value)).toEqual(['tickets'])
    expect(journal + config.stdout).not.toContain('HIDDEN')
    expect(JSON.parse(usage.stdout).by.mcpServer).toMatchObject([{ name: 'tickets', tries: 1 }])
  })
})

describe("an agent's tools", () => {
  it('are narrowed by the call, its definition and deny rules', async () => {
    withTickets({}, { permissions: { deny: ['mcp__tickets__fa*'] } })
    const world = setUp(() => 'done')
    const agentTypes = [
      { name: 'elsewhere', instructions: '', mcpServers: ['wiki'] },
      { name: 'planner', instructions: '', permissionMode: 'plan' },
      { name: 'careful', instructions: '', tools: ['mcp__tickets'], disallowedTools: ['mcp__tickets__close'] },
    ]
    const calls = [{}, { tools: ['mcp__tickets__close'] }, { tools: ['Read'] }, { agentType: 'Explore' }]
    const script = [...calls, ...agentTypes.map(({ name }) => ({ agentType: name }))].map((each) =>
      oneCall(each).slice(7),
    )
    const mcp = ['lookup', 'close', 'fail', 'die'].map((tool) => `tickets__${tool}`)
    const run = await world.run(script.join('\n'), { policy: { mcp, deny: ['mcp__*__die'] }, agentTypes })
    const offered = world.model.requests.map(({ tools }) => tools.flatMap((name) => name.split('__')[2] ?? []).join())
    expect(offered).toEqual(['lookup,close', 'close', '', 'lookup,close', '', 'lookup', 'lookup'])
    expect(run.warnings).toEqual([expect.stringContaining('needs --allow-mcp wiki')])
  })

  it("meet the user's hooks, and a denial names a flag only where one would help", async () => {
    const hooks = [{ type: 'command', command: 'grep -q \'"id":13\' && { echo UNLUCKY >&2; exit 2; }; exit 0' }]
    withTickets({}, { hooks: { PreToolUse: [{ matcher: 'mcp__tickets__.*', hooks }] } })
    const uses = [
      use('lookup', { id: 13 }),
      use('lookup', { id: 1 }),
      use('close'),
      use('read', {}, 'wiki'),
      use('send', {}, 'mail'),
    ]
    const world = setUp(byTurn(...uses, 'done'))
    const limits = { policy: { ...policy, deny: ['mcp__tickets__close'] }, ceiling: { mcp: ['tickets', 'wiki'] } }
    const run = await world.run(oneCall(), limits)
    expect(world.last().toolResults.slice(0, 3)).toEqual([
      expect.stringContaining('UNLUCKY'),
      'TICKET-1',
      expect.stringContaining('no tool'),
    ])
    expect(run.denials.map(({ flag }) => flag)).toEqual([undefined, undefined, '--allow-mcp wiki__read', undefined])
  })

  it("are only named to a host's own back end, and make part of the call's key", async () => {
    personalFiles()
    const calls = [
      {},
      { tools: ['mcp__tickets__lookup', 'mcp__mail'] },
      { tools: [] },
      { disallowedTools: ['mcp__tickets__close'] },
    ]
    const script = calls.map((each) => oneCall(each).slice(7)).join('\n')
    const run = await finishRun(script, { cwd: tempDir(), policy: { mcp: ['tickets', 'wiki__read'] } })
    expect(run.requests.map(({ mcpTools }) => mcpTools)).toEqual([
      ['mcp__tickets', 'mcp__wiki__read'],
      ['mcp__tickets__lookup'],
      [],
      ['mcp__wiki__read'],
    ])
    expect(new Set(run.of('agent-queued').map(({ key }) => key)).size).toBe(4)
  })

  it('have a schema that the provider takes, whatever the server gave', () => {
    const keyword = fc.constantFrom(
      ...'type items properties required anyOf allOf enum $ref minimum maxLength a$'.split(' '),
    )
    const { node } = fc.letrec((tie) => ({
      node: fc.dictionary(keyword, tie('value'), { maxKeys: 4 }),
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('array', 'object', 'any', '#', '#/items', -1, true, null),
        tie('node'),
        fc.array(tie('value'), { maxLength: 3 }),
      ),
    }))
    fc.assert(
      fc.property(
        node,
        (given) =>
          void expect(
            anthropicToolFault(toolSchema({ ...(given as object), properties: { 'a b': given, a_b: given } }).schema),
          ).toBeUndefined(),
      ),
      { seed: 1, numRuns: 300 },
    )
  })
})

describe('the policy', () => {
  const flags = { policy: { mcp: ['tickets', 'wiki__read'], trustProject: true } }
  const cordon = (given: object) => ({ cordon: { policy: given } })
  it.each([
    [{ 'project/.claude/settings.json': cordon({ mcp: ['tickets__lookup', 'mail'] }) }, ['tickets__lookup'], true],
    [{ 'project/.claude/settings.json': cordon({ trustProject: false }) }, flags.policy.mcp, false],
    [{ 'managed/managed-settings.json': cordon({ mcp: ['wiki'], trustProject: false }) }, ['wiki__read'], false],
    [{ 'managed/managed-settings.json': cordon({ network: false }) }, [], true],
  ])('is narrowed by %j', async (files, mcp, trustProject) => {
    const { project, managed } = workspace(files)
    expect((await loadSettings(project, { flags, managed })).values.policy).toMatchObject({ mcp, trustProject })
  })

  it('is not widened by a project', async () => {
    const { project, managed } = workspace({ 'project/.claude/settings.json': cordon(flags.policy) })
    const { values } = await loadSettings(project, { managed })
    expect(canonicalPolicy(values.policy ?? {})).toEqual({ allow: 'read', network: false })
  })

  it.each([
    { 'managed/managed-settings.json': { deniedMcpServers: [{ serverName: 'tickets' }] } },
    {
      'managed/managed-settings.json': { allowedMcpServers: [{ serverName: 'tickets' }, { serverCommand: ['other'] }] },
    },
    { 'managed/managed-mcp.json': { mcpServers: {} } },
  ])('gives no server past %j', async (files) => {
    const { project, managed } = workspace({
      ...files,
      'home/.claude.json': { mcpServers: { tickets: { command: 'true' } } },
    })
    expect(await loadMcpServers(['tickets'], project, {}, tempDir())).toHaveLength(1)
    await expect(loadMcpServers(['tickets'], project, {}, managed)).rejects.toMatchObject({ code: 'mcp-unavailable' })
  })

  it('on a worker is what both sides allow', async () => {
    const worker = canonicalPolicy({ mcp: ['tickets__lookup', 'wiki', 'mail'] })
    expect(await sharedPolicy(canonicalPolicy(flags.policy), worker)).toEqual(
      canonicalPolicy({ mcp: ['tickets__lookup', 'wiki__read'] }),
    )
  })
})
