// A policy as a whole: its one spelling, its check before a run, and what two policies both allow.
import { basename } from 'node:path'
import { isInside } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import { DEFAULT_POLICY, type Policy } from '../contract/policy.js'
import { sharedDirs } from './dirs.js'
import { projectRoot, realPath } from './folders.js'
import { LEVELS } from './grants.js'
import { asMcpEntry, checkMcpEntry, sharedMcp } from './mcp-grants.js'
import { parseRule } from './rules.js'

/** The keys that list what is allowed beyond the level. With none listed, nothing is. */
export const GRANT_LISTS = ['hosts', 'outside', 'paths', 'dirs', 'mcp'] as const

/** Spread under a policy, it keeps a stored run's or another layer's grants from showing through. */
export const NO_FURTHER_GRANTS: Readonly<Partial<Policy>> = {
  run: false,
  hosts: [],
  outside: [],
  paths: [],
  dirs: [],
  mcp: [],
  trustProject: false,
}

const MOST_IN_A_LIST = 1000

/** Programs that run what the project's files say. */
const RUNS_PROJECT_CODE =
  /^((ba|da|z|k|fi)?sh|env|xargs|find|awk|sed|npm|npx|pnpm|yarn|bunx?|deno|node|tsx|python[\d.]*|pip3?|uvx?|poetry|pytest|tox|ruby|bundle|rake|perl|php|composer|make|cmake|just|task|cargo|go|mvn|gradle|dotnet|docker|terraform|pre-commit|git)$/

/**
 * Equal policies must give equal JSON, since that goes into each call's key and each approval. So a key that format 1
 * lacked appears only when it says something.
 */
export function canonicalPolicy(given: Partial<Policy>): Policy {
  const {
    allow = DEFAULT_POLICY.allow,
    network = DEFAULT_POLICY.network,
    models,
    agentTypes,
    run,
    trustProject,
  } = given
  const policy: Policy = { allow, network }
  if (models) policy.models = models.toSorted()
  if (agentTypes) policy.agentTypes = agentTypes.toSorted()
  if (run && allow !== 'shell') policy.run = true
  for (const key of [...GRANT_LISTS, 'deny'] as const) {
    const entries = key === 'dirs' ? given.dirs : given[key]?.map((entry) => entry.trim())
    const list = [...new Set(key === 'mcp' ? entries?.map(asMcpEntry) : entries)].sort()
    if (list.length > 0) policy[key] = list
  }
  if (trustProject) policy.trustProject = true
  return policy
}

/** Whether it has any key that only Cordon's own tools can enforce. */
export function needsOwnTools(policy: Policy): boolean {
  return (['run', 'deny', 'trustProject', ...GRANT_LISTS] as const).some((key) => policy[key] !== undefined)
}

/** Throws `invalid-rule` for a rule, host or path that cannot be read. Gives what the operator should be warned of. */
export async function checkPolicy(policy: Policy, cwd: string): Promise<string[]> {
  if (!needsOwnTools(policy)) return []
  for (const key of [...GRANT_LISTS, 'deny'] as const) {
    if ((policy[key]?.length ?? 0) > MOST_IN_A_LIST)
      throw new CordonError('invalid-rule', `policy.${key} has more than 1,000 entries. Use wildcards.`)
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
      throw new CordonError('invalid-rule', `${rule} names a program in the project. Install it elsewhere.`)
    if (RUNS_PROJECT_CODE.test(basename(program)))
      warnings.push(`${rule} starts ${basename(program)}, which can run the project's code with your whole account.`)
    if (isPrefix) warnings.push(`${rule} takes any further arguments, and those can name any file of yours.`)
  }
  return warnings
}

/** What both policies allow. The lists of models and agent types are the second's, for its owner to check. */
export async function sharedPolicy(one: Policy, other: Policy): Promise<Policy> {
  const { hostGuard, parseHost } = await import('./hosts.js')
  const both = (key: (typeof GRANT_LISTS)[number], covers: (policy: Policy, entry: string) => boolean): string[] =>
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
    ...other,
    allow: LEVELS[Math.min(LEVELS.indexOf(one.allow), LEVELS.indexOf(other.allow))],
    network: one.network && other.network,
    run: [one, other].every(({ run, allow }) => run || allow === 'shell'),
    hosts: both('hosts', coversHost),
    outside: both('outside', ({ allow }) => allow === 'shell'),
    paths: both('paths', () => false),
    dirs: sharedDirs(one.dirs ?? [], other.dirs ?? []),
    mcp: sharedMcp(one.mcp ?? [], other.mcp ?? []),
    trustProject: one.trustProject && other.trustProject,
    deny: [...(one.deny ?? []), ...(other.deny ?? [])],
  })
}
