import { join } from 'node:path'
import { expect, it } from 'vitest'
import { isRunning, personalFiles, skillFile, ticketServer } from '../../support/context.js'
import { byTurn } from '../../support/fake-model/index.js'
import { oneCall, type Stage } from './harness.js'

const call = (name: string, input: object) => ({ toolCalls: [{ name, input }] })

/** The name under which a tool is offered. Codex gives its tools inside the description of one. */
const offeredAs = (body: object, end: string) =>
  JSON.stringify(body).match(new RegExp(`[\\w-]*cordon_[\\w-]*${end}`))?.[0]

export function contextTests({ setUp, lacks }: Stage) {
  it("gives a trusted project's instructions and skills", async () => {
    const world = setUp(() => '', {
      'CLAUDE.md': 'ROOT-WORDS @docs/style.md @.env',
      'docs/style.md': 'IMPORTED-WORDS',
      '.env': 'HIDDEN',
      'sub/CLAUDE.md': 'NESTED-WORDS',
      'sub/a.txt': 'a',
      '.claude/skills/lint/SKILL.md': skillFile('lint'),
    })
    world.model.script = byTurn(
      call('Skill', { skill: 'lint', args: 'src' }),
      world.use('Read', { file_path: join(world.cwd, 'sub/a.txt') }),
      'done',
    )
    const run = await world.run(oneCall({}, 'Follow CLAUDE.md, and use the lint skill.'), {
      policy: { trustProject: true },
    })
    expect(run.result).toBe('done')
    const first = JSON.stringify(world.model.requests[0]?.body)
    for (const words of ['ROOT-WORDS', 'IMPORTED-WORDS', 'ABOUT-lint', world.cwd]) expect(first).toContain(words)
    expect(first).not.toMatch(/BODY-lint|NESTED-WORDS|HIDDEN/)
    expect(world.last().toolResults).toEqual([
      expect.stringContaining('BODY-lint src'),
      expect.stringContaining('NESTED-WORDS'),
    ])
    expect(run.of('tool-used')[0]).toMatchObject({ tool: 'Skill', via: { skill: 'lint' } })
    expect(run.warnings).toContainEqual(expect.stringMatching(/not given \.env, which CLAUDE\.md imports/))
  })

  it("gives the allowed tools of the user's MCP server, whatever their names and schemas", async () => {
    const tickets = ticketServer()
    personalFiles({ '.claude.json': { mcpServers: { tickets: tickets.config } } })
    const world = setUp(({ turn, body, tools }) => {
      const long = offeredAs(body, 'long-export') ?? tools.find((name) => name.endsWith('long-export'))
      const lookup = offeredAs(body, 'lookup') ?? 'mcp__tickets__lookup'
      const calls = [call(lookup, { id: 7 }), call(long as string, { _filter: 'open' })]
      return [...calls, call('mcp__tickets__close', { id: 7 })][turn] ?? 'done'
    })
    const run = await world.run(oneCall(), { policy: { mcp: ['tickets__lookup', 'tickets__reports*'] } })
    expect(run.result).toBe('done')
    const [found, exported, closed] = world.last().toolResults
    expect(found).toContain('TICKET-7')
    expect(exported).toMatch(/\$filter\W+open/)
    expect(closed).not.toContain('CLOSED')
    for (const name of world.last().tools) expect(name).toMatch(/^[\w-]{1,64}$/)
    expect(JSON.stringify(world.model.requests[0]?.body)).toContain('SERVER-WORDS')
    expect(run.of('tool-used')[0]).toMatchObject({ tool: 'mcp__tickets__lookup', via: { mcpServer: 'tickets' } })
    if (!lacks.includes('unoffered-denials'))
      expect(run.denials).toEqual([{ tool: 'mcp__tickets__close', count: 1, flag: '--allow-mcp tickets__close' }])
    expect(tickets.starts().map(([pid]) => isRunning(pid as number))).toEqual([false])
  })
}
