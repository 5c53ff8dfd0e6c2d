// The narrowest policy under which a run's agents could have done what they did. People paste it into a shell, and
// agents chose the hosts and commands. So an agent's word is used only when it is plain, and can be no wildcard; for any
// other, the operator's own entry that allowed it stands in.

import { shellWord } from '../check/needs/flags.js'
import { printable } from '../common/text.js'
import { type Policy, TOOL_NEEDS, type ToolName } from '../contract/policy.js'
import { literalWords, matchesOutside, parseOutside } from '../policy/commands.js'
import { SECRET_PATTERNS } from '../policy/guarded-names.js'
import { POLICY_KEYS } from '../policy/keys.js'
import { asMcpEntry } from '../policy/mcp-grants.js'
import { allowedPathMatcher, nameMatcher, parseAllowedPath } from '../policy/path-patterns.js'
import { canonicalPolicy } from '../policy/policy.js'
import type { RunAudit, RunReach } from './audit.js'

export interface Narrowest {
  policy: Policy
  /** The same as flags, quoted for a POSIX shell. */
  flags: string
}

/** More than this would be no line that anyone reads. */
const MOST_EXACT = 20
const PLAIN = { host: /^\w[\w.-]{0,252}:\d{1,5}$/, command: /^[\w/][\w .,/:=@+-]{0,199}$/, tool: /^\w[\w-]{0,199}$/ }

const isSecret = nameMatcher(SECRET_PATTERNS)

const exactly = (used: string[], plain: RegExp): string[] | undefined =>
  used.length <= MOST_EXACT && used.every((each) => plain.test(each)) ? used : undefined

/** `undefined` where the record does not say what real agents did. Denials, models and agent types stay as they were. */
export function narrowestPolicy(audit: RunAudit, reach: RunReach = audit.reach()): Narrowest | undefined {
  const attempts = audit.attempts.map(({ started }) => started).filter(({ rehearsal }) => !rehearsal)
  const latest = attempts.at(-1)
  if (!latest || audit.isBlind || audit.lacksOrigin) return undefined
  const given = (key: 'hosts' | 'outside' | 'paths' | 'dirs' | 'mcp'): string[] =>
    attempts.flatMap(({ policy }) => policy[key] ?? [])
  const mayHave = (need: string): boolean => reach.others.some(({ tool }) => TOOL_NEEDS[tool as ToolName] === need)
  const { wall, shell, unrecorded } = reach.commands

  // A command with no recorded end ran wherever the policy put it.
  const hadShell = shell > 0 || (unrecorded > 0 && attempts.some(({ policy }) => policy.allow === 'shell'))
  const hadWall = wall > 0 || (unrecorded > 0 && attempts.some(({ policy }) => policy.run))
  const hosts = mayHave('network') ? undefined : exactly(reach.hosts, PLAIN.host)
  const commands = audit.originals.flatMap((agent) => agent.commands)
  const outside = [...new Set(commands.flatMap(({ command, ran }) => (ran === 'outside' ? command.trim() : [])))]
  const touched = [...audit.read, ...reach.wrote]
  const wasUsed = (text: string): boolean => {
    const pattern = parseAllowedPath(text, latest.cwd)
    // What a command reads is not on record.
    return (hadWall && (isSecret(pattern) || pattern.includes('*'))) || touched.some(allowedPathMatcher([pattern]))
  }

  const policy = canonicalPolicy({
    ...latest.policy,
    allow: hadShell ? 'shell' : reach.wrote.length > 0 || mayHave('write') ? 'write' : 'read',
    run: hadWall,
    network: !hosts && (attempts.some(({ policy }) => policy.network) || given('hosts').length === 0),
    hosts: hosts ?? given('hosts'),
    outside: exactly(outside, PLAIN.command) ?? given('outside').filter((rule) => allowedAny(rule, outside)),
    paths: given('paths').filter(wasUsed),
    // What a search or a command looked at is not on record.
    dirs: given('dirs'),
    mcp: exactly(reach.mcp.map(asMcpEntry), PLAIN.tool) ?? given('mcp'),
  })
  return { policy, flags: policyFlags(policy) }
}

function allowedAny(rule: string, commands: string[]): boolean {
  const parsed = parseOutside(rule)
  return commands.some((command) => matchesOutside(parsed, literalWords(command) ?? parsed.words))
}

export function policyFlags(policy: Policy): string {
  const words = POLICY_KEYS.flatMap(({ key, flag }) => {
    const value = policy[key]
    if (typeof value === 'boolean' || value === undefined) return value ? flag : []
    // An empty list of models or agent types allows none.
    return (value.length === 0 ? [''] : [value].flat()).map((entry) => `${flag} ${shellWord(entry)}`)
  })
  return printable(words.join(' ')).replace(/[\n\t]/g, ' ')
}
