// A policy as a whole: its one spelling, its check before a run, and what two policies both allow.

import { basename } from 'node:path'
import { isInside } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { DEFAULT_POLICY, type Policy } from '../contract/policy.js'
import { projectRoot, realPath, sharedDirs } from './folders.js'
import { byKey, entriesIn, KEYS_AS_STORED, type KeyRow, LEVELS, OWN_TOOL_KEYS, POLICY_KEYS } from './keys.js'
import { asMcpEntry, checkMcpEntry, sharedMcp } from './mcp-grants.js'
import { parseRule } from './rules.js'

const MOST_IN_A_LIST = 1000

/** Programs that run what the project's files say. */
const RUNS_PROJECT_CODE =
  /^((ba|da|z|k|fi)?sh|env|xargs|find|awk|sed|npm|npx|pnpm|yarn|bunx?|deno|node|tsx|python[\d.]*|pip3?|uvx?|poetry|pytest|tox|ruby|bundle|rake|perl|php|composer|make|cmake|just|task|cargo|go|mvn|gradle|dotnet|docker|terraform|pre-commit|git)$/

/**
 * Equal policies must give equal JSON, since that goes into each call's key and each approval. So a key that format 1
 * lacked appears only when it says something.
 */
export function canonicalPolicy(given: Partial<Policy>): Policy {
  const { allow = DEFAULT_POLICY.allow, network = DEFAULT_POLICY.network } = given
  const policy: Policy = { allow, network }
  for (const row of KEYS_AS_STORED) {
    const value = row.key in policy ? undefined : canonicalValue(row, given)
    if (value) Object.assign(policy, { [row.key]: value })
  }
  return policy
}

function canonicalValue({ key, type, effect }: KeyRow, given: Partial<Policy>): string[] | boolean | undefined {
  // An open shell runs commands already.
  if (type !== 'list') return Boolean(given[key]) && !(key === 'run' && given.allow === 'shell')
  const entries = entriesIn(given, key)
  if (effect === 'limits') return entries?.toSorted()
  // A folder's name may end in a space.
  const trimmed = key === 'dirs' ? entries : entries?.map((entry) => entry.trim())
  const list = [...new Set(key === 'mcp' ? trimmed?.map(asMcpEntry) : trimmed)].sort()
  return list.length > 0 ? list : undefined
}

/** Whether it has any key that only Cordon's own tools can enforce. */
export function needsOwnTools(policy: Policy): boolean {
  return OWN_TOOL_KEYS.some(({ key }) => policy[key] !== undefined)
}

/** Throws `invalid-rule` for a rule, host or path that cannot be read. Gives what the operator should be warned of. */
export async function checkPolicy(policy: Policy, cwd: string): Promise<string[]> {
  if (!needsOwnTools(policy)) return []
  for (const { key, type } of OWN_TOOL_KEYS) {
    if (type === 'list' && (entriesIn(policy, key)?.length ?? 0) > MOST_IN_A_LIST)
      throw cordonError('invalid-rule', `policy.${key} has more than 1,000 entries. Use wildcards.`)
  }
  const [{ parseHost }, { parseAllowedPath }, { parseOutside }] = await Promise.all([
    import('./hosts.js'),
    import('./path-patterns.js'),
    import('./commands.js'),
  ])
  for (const host of policy.hosts ?? []) parseHost(host)
  for (const entry of policy.mcp ?? []) checkMcpEntry(entry)
  for (const path of policy.paths ?? []) parseAllowedPath(path, cwd)
  const warnings = policy.dirs ? (await import('./dir-guard.js')).dirWarnings(policy) : []
  for (const rule of (policy.deny ?? []).map((text) => parseRule(text))) {
    if (rule.tools.length === 0 && !/^(mcp__|(Agent|Task|Workflow|Skill)$)/i.test(rule.name))
      warnings.push(`The deny rule ${rule.text} names no tool of Cordon's, and is passed over.`)
    else if (rule.specifier?.startsWith('!') && !rule.tools.includes('Bash'))
      warnings.push(`The deny rule ${rule.text} is an exception, and is passed over: denials only add up.`)
  }
  for (const text of policy.outside ?? []) {
    const { words, isPrefix } = parseOutside(text)
    const program = words[0] as string
    const rule = `The outside rule "${printableLine(text)}"`
    if (program.includes('/') && isInside(realPath(projectRoot(cwd)), realPath(program)))
      throw cordonError('invalid-rule', `${rule} names a program in the project. Install it elsewhere.`)
    if (RUNS_PROJECT_CODE.test(basename(program)))
      warnings.push(`${rule} starts ${basename(program)}, which can run the project's code with your whole account.`)
    if (isPrefix) warnings.push(`${rule} takes any further arguments, and those can name any file of yours.`)
  }
  return warnings
}

/** What both policies allow. The lists of models and agent types are the second's, for its owner to check. */
export async function sharedPolicy(one: Policy, other: Policy): Promise<Policy> {
  const { hostGuard, parseHost } = await import('./hosts.js')
  const both = (key: 'hosts' | 'outside', covers: (policy: Policy, entry: string) => boolean): string[] =>
    [...(one[key] ?? []), ...(other[key] ?? [])].filter((entry) =>
      [one, other].every((policy) => policy[key]?.includes(entry) || covers(policy, entry)),
    )
  // A name that only the other side lists could lead into a private network, which "every public host" does not cover.
  const coversHost = (policy: Policy, entry: string): boolean => {
    const { name, port } = parseHost(entry)
    const guard = hostGuard({ ...policy, network: false })
    return !name.startsWith('*') && (port ? [port] : [1, 2]).every((each) => !guard.refusal(name, each))
  }
  return canonicalPolicy({
    ...(byKey(POLICY_KEYS, (row) => narrowerValue(row, one[row.key], other[row.key])) as Partial<Policy>),
    // These can each be granted in more than one way.
    run: [one, other].every(({ run, allow }) => run || allow === 'shell'),
    hosts: both('hosts', coversHost),
    outside: both('outside', ({ allow }) => allow === 'shell'),
    models: other.models,
    agentTypes: other.agentTypes,
  })
}

/** The value of one key that allows no more than either of two. */
export function narrowerValue({ key, type, effect }: KeyRow, one: unknown, other: unknown): unknown {
  if (type === 'level') return LEVELS.find((level) => level === one || level === other)
  if (type === 'switch') return effect === 'denies' ? Boolean(one || other) : Boolean(one && other)
  if (effect === 'limits' && !(one && other)) return one ?? other
  const [ones = [], others = []] = [one, other] as (string[] | undefined)[]
  if (effect === 'denies') return [...new Set([...ones, ...others])]
  if (key === 'dirs') return sharedDirs(ones, others)
  if (key === 'mcp') return sharedMcp(ones, others).map(asMcpEntry)
  return ones.filter((entry) => others.includes(entry))
}
