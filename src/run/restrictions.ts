// Whether a run's back end can hold all that the operator has restricted, and what to say where it holds less.

import { messageOf, printableLine } from '../common/text.js'
import type { BackendTraits } from '../contract/backend.js'
import { cordonError } from '../contract/errors.js'
import type { Policy } from '../contract/policy.js'
import { policyGrantsSome } from '../policy/grants.js'
import { describeHook, type Inherited, loadInherited, NOTHING_INHERITED } from '../policy/inherited.js'
import { projectInstructions } from '../policy/instruction-files.js'
import { type KeyRow, OWN_TOOL_KEYS } from '../policy/keys.js'
import { isMcpName } from '../policy/mcp-grants.js'
import { checkPolicy } from '../policy/policy.js'
import { readableRule } from '../policy/rules.js'

interface Restrictions {
  inherited: Inherited
  /** For the operator, at approval and in the outcome. */
  warnings: string[]
}

/** A run is refused where one of these cannot be held. Any other grant only gives nothing there. */
const mustBeHeld = ({ key, effect }: KeyRow): boolean => key === 'run' || effect !== 'grants'

const listed = (items: string[]): string =>
  printableLine(items.slice(0, 5).join(', ') + (items.length > 5 ? `, and ${items.length - 5} more` : ''), 1000)

/** Throws `policy-unenforceable` when a back end that is only told the policy would have to keep a wall or a denial. */
export function requireEnforceable({ name = 'this', borrowsTools, rehearsal }: BackendTraits, policy: Policy): void {
  const row = borrowsTools || rehearsal ? undefined : OWN_TOOL_KEYS.filter(mustBeHeld).find(({ key }) => policy[key])
  if (row === undefined) return
  const fix =
    name === 'host' ? "Have the host use Cordon's tools, with --lend-tools." : 'Use api, claude, codex or acp.'
  throw cordonError(
    'policy-unenforceable',
    `${row.flag} (policy.${row.key}) cannot be enforced on ${name === 'this' ? name : `the ${name}`} back end, which is only told the policy. ${fix}`,
  )
}

/** Throws `invalid-rule` or `invalid-settings` for a restriction that is to be enforced and cannot be read. */
export async function readRestrictions(
  traits: BackendTraits,
  policy: Policy,
  cwd: string,
  inherits = true,
): Promise<Restrictions> {
  const warnings = await checkPolicy(policy, cwd)
  const isOnlyTold = !traits.borrowsTools
  const inherited = !inherits
    ? NOTHING_INHERITED
    : await loadInherited(cwd).catch((error: unknown) => {
        if (!isOnlyTold) throw error
        warnings.push(messageOf(error))
        return NOTHING_INHERITED
      })
  if (!traits.rehearsal)
    warnings.push(...(isOnlyTold ? unheld(policy, inherited) : caveats(traits, policy, inherited, cwd)))
  if (policy.mcp && startsServers(traits)) {
    const { loadMcpServers } = await import('../policy/mcp-servers.js')
    const servers = await loadMcpServers(policy.mcp, cwd, { ...process.env, ...inherited.env })
    warnings.push(...servers.flatMap((server) => server.warnings))
  }
  if (policy.mcp && traits.name === 'command')
    warnings.push('--allow-mcp starts no server for the command back end, which is only told the names.')
  const unread = policy.trustProject || (isOnlyTold && !traits.rehearsal) ? [] : projectInstructions(cwd)
  if (unread.length > 0)
    warnings.push(
      `Agents are not given the project's instructions and skills (${listed(unread)}). If you trust it, add --trust-project.`,
    )
  return { inherited, warnings }
}

/** Whether the policy's MCP servers run here. Workers start their own, and a host that is only told has its own. */
export function startsServers({ borrowsTools = false, ownWorktrees }: BackendTraits = {}): boolean {
  return borrowsTools && !ownWorktrees
}

/** What a back end that is only told the policy does not get. */
export function* unheld(policy: Policy, { deny, hooks }: Pick<Inherited, 'deny' | 'hooks'>): Generator<string> {
  const why = 'this back end is only told the policy, and uses its own tools'
  const rules = deny
    .filter(({ tools, name }) => tools.length > 0 || (policy.mcp && isMcpName(name)))
    .map(({ text }) => text)
  if (rules.length > 0) yield `Claude Code's deny rules do not hold (${listed(rules)}): ${why}.`
  for (const hook of hooks) yield `The ${describeHook(hook)} does not run: ${why}.`
  // It is told the names of MCP servers, and may have them itself.
  for (const row of OWN_TOOL_KEYS)
    if (policy[row.key] && !mustBeHeld(row) && row.key !== 'mcp') yield `${row.flag} gives nothing: ${why}.`
}

function* caveats(
  { ownWorktrees }: BackendTraits,
  policy: Policy,
  { ask, hooks }: Inherited,
  cwd: string,
): Generator<string> {
  const unasked = ask.filter((text) => readableRule(text)?.tools.some((tool) => policyGrantsSome(policy, tool)))
  if (unasked.length > 0)
    yield `Claude Code's ask rules are not applied (${listed(unasked)}). To forbid those uses, give them to --deny.`
  for (const hook of hooks) {
    const words = [hook.command, ...(hook.args ?? [])].join(' ')
    if (ownWorktrees)
      yield `The ${describeHook(hook)} does not run on other machines, where each worker runs its own user's.`
    else if (words.includes('CLAUDE_PROJECT_DIR') || (cwd.length > 1 && words.includes(cwd)))
      yield `The ${describeHook(hook)} names the project. It runs unconfined, so it must not run what the project or an agent wrote.`
  }
  if (policy.hosts && !policy.run && policy.allow !== 'shell')
    yield '--allow-host opens only WebFetch here: commands need --allow-run.'
}
