// The audit in words, for a terminal and for the page. Each text of an agent's is made safe for a terminal here.
import { clip, count, printable, printableLine } from '../../common/text.js'
import type { AgentAudit, CommandRun, RunAudit, ToolUse } from '../audit.js'
import { narrowestPolicy } from '../narrowest.js'

const WHERE = { wall: 'inside the wall', outside: 'OUTSIDE the wall', shell: 'in an open shell' } as const
const NAMED_IN_SUMMARY = 20

/** A kind of thing that was done, and what was. */
type AuditRow = [kind: string, text: string]

/** The run's whole reach, over every attempt. */
export function reachRows(audit: RunAudit): AuditRow[] {
  if (audit.isBlind) return [['Not known', 'The back end reported no use of a tool, and may have used its own.']]
  const reach = audit.reach()
  const { commands, wrote, hosts, mcp, others, denials } = reach
  const places = Object.entries({ ...WHERE, unrecorded: 'with no recorded end' }).flatMap(([place, words]) => {
    const total = commands[place as keyof typeof commands]
    return total > 0 ? count(total, words, words) : []
  })
  const some = (names: string[]): string =>
    names
      .slice(0, NAMED_IN_SUMMARY)
      .map((name) => printableLine(name))
      .join(', ') + (names.length > NAMED_IN_SUMMARY ? `, and ${count(names.length - NAMED_IN_SUMMARY, 'other')}` : '')
  const unconfined = commands.shell + commands.outside > 0 && 'What a command outside the wall writes and reaches.'
  const rows = {
    Commands: places.join(', ') || 'none',
    Wrote: some(wrote) || 'nothing on record',
    Hosts: some(hosts) || 'none on record',
    'MCP tools': some(mcp) || 'none',
    'Also used': some(others.map(({ tool, count: times }) => `${tool} ${count(times, 'time')}`)),
    Denied: denials > 0 ? count(denials, 'time') : 'nothing',
    'Not known': unconfined,
    'Narrowest policy': narrowestPolicy(audit, reach)?.flags,
  }
  return Object.entries(rows).flatMap(([kind, text]): AuditRow[] => (text ? [[kind, text]] : []))
}

function endOf({ ran, exitCode, failed }: CommandRun): string {
  if (ran === undefined) return 'no recorded end'
  const status = typeof exitCode === 'number' ? `exit ${exitCode}` : failed ? 'failed' : 'ended by a limit or a signal'
  return `${status}, ${WHERE[ran]}`
}

/** All that one agent did, after what it was denied. A text may have several lines, and is cut to `most` characters. */
export function agentRows(agent: AgentAudit, most = Number.POSITIVE_INFINITY): AuditRow[] {
  const safe = (text: string): string => printable(clip(text, most))
  const use = ({ tool, detail }: ToolUse): string => safe(`${tool} ${detail ?? ''}`.trim())
  return [
    ...agent.denials.map(({ reason, flag, ...denied }): AuditRow => {
      const why = [reason, flag && `${flag} would allow it`].filter(Boolean).join('; ')
      return ['DENIED', `${use(denied)}${why && ` (${safe(why)})`}`]
    }),
    ...agent.commands.map((run): AuditRow => [endOf(run), safe(run.command)]),
    ...agent.wrote.map((path): AuditRow => [agent.isolation ? 'wrote, in its worktree' : 'wrote', safe(path)]),
    ...agent.hosts.map((host): AuditRow => ['reached', safe(host)]),
    ...agent.mcp.map((each): AuditRow => [each.failed ? 'MCP, failed' : 'MCP', use(each)]),
    ...agent.others.map((each): AuditRow => ['used', use(each)]),
  ]
}

/** The bar marks an agent's words on each of their lines, so that none can pass for another row. */
export function rowLines(rows: AuditRow[]): string[] {
  const width = rows.reduce((widest, [kind]) => Math.max(widest, kind.length), 0)
  return rows.flatMap(([kind, text]) =>
    text.split('\n').map((line, at) => `${(at === 0 ? kind : '').padEnd(width)} | ${line}`),
  )
}
