// Every key of a policy, in one table. Flags, settings, locks, the journal, the approval screen and Temporal's workers
// all read it, so none of them can forget a key. What a key does to a use of a tool is in decide.ts.
import type { Policy } from '../contract/policy.js'

export const LEVELS = ['read', 'write', 'shell'] as const

type PolicyKey = keyof Policy

interface KeyFacts<Value> {
  type: [Value] extends [boolean] ? 'switch' : [Value] extends [string[]] ? 'list' : 'level'
  /**
   * Which side of the key is the safe one. A project, a lock, a worker and an administrator can only move it that way.
   * - `grants`: off or empty until the operator says more. Two policies share what both of them grant.
   * - `denies`: off or empty until anyone says more. Denials add up.
   * - `limits`: a list of the only things allowed. With no list, all are.
   */
  effect: 'grants' | 'denies' | ([Value] extends [string[]] ? 'limits' : never)
  /** With what it takes, if anything, as in `--deny <rule>`. */
  flag: string
  /** Whether one use of the flag may give several entries, with commas between them. */
  commas?: true
  help: string
  /** Gives a switch a `--no-` flag too, with this help. */
  helpWhenOff?: string
  /** The keys that this grant leads round. An administrator's ceiling on one of those closes this too. */
  bypasses?: ('allow' | 'network')[]
  /** Its part of the sentence that a person approves. It is asked only when the key is set, and always for `network`. */
  says(value: Value, policy: Policy): string | undefined
}

const MAY = {
  read: 'read the project',
  write: 'read and write the project',
  shell: 'read, write and run shell commands with your whole account, network included (--allow-run confines them)',
}

/** In the order in which people are shown them. A new key goes last, because its place becomes part of stored hashes. */
const TABLE: { [Key in PolicyKey]-?: KeyFacts<NonNullable<Policy[Key]>> } = {
  allow: {
    type: 'level',
    effect: 'grants',
    flag: '--allow <level>',
    help: 'what agents may do; read unless set. shell is your whole account: see --allow-run',
    says: (level) => `agents may ${MAY[level]}`,
  },
  run: {
    type: 'switch',
    effect: 'grants',
    flag: '--allow-run',
    help: 'let agents run commands inside a wall',
    says: (_isOn, { allow }) =>
      `run commands inside the wall, whose writes are ${allow === 'read' ? 'thrown away' : 'kept'}`,
  },
  network: {
    type: 'switch',
    effect: 'grants',
    flag: '--allow-network',
    help: 'give agents web tools, and commands every public host',
    says(isOn, { run, hosts }) {
      if (isOn) return `web tools on${run ? ', and commands reach every public host' : ''}`
      return hosts ? undefined : 'no web tools'
    },
  },
  hosts: {
    type: 'list',
    effect: 'grants',
    flag: '--allow-host <host>',
    commas: true,
    help: 'a HOST[:PORT] that confined commands and WebFetch may reach',
    bypasses: ['network'],
    says: (hosts) => `reach ${hosts.join(', ')}`,
  },
  outside: {
    type: 'list',
    effect: 'grants',
    flag: '--allow-outside <rule>',
    help: "a command that runs outside the wall, such as 'gh pr view:*'",
    bypasses: ['allow'],
    says: (rules) => `run OUTSIDE the wall, with your credentials: ${rules.join(', ')}`,
  },
  paths: {
    type: 'list',
    effect: 'grants',
    flag: '--allow-path <pattern>',
    help: 'a guarded path that agents may use, such as CLAUDE.md',
    says: (paths) => `use the guarded paths ${paths.join(', ')}`,
  },
  dirs: {
    type: 'list',
    effect: 'grants',
    flag: '--add-dir <dir>',
    help: 'one more folder, under the same rules as the project',
    says: (dirs) => `the same in ${dirs.join(', ')}`,
  },
  mcp: {
    type: 'list',
    effect: 'grants',
    flag: '--allow-mcp <server>',
    commas: true,
    help: 'an MCP server of yours, or one tool as server__tool',
    // A server runs with the user's whole account.
    bypasses: ['allow', 'network'],
    says: (servers) => `use the MCP tools of ${servers.join(', ')}, which run outside the wall`,
  },
  trustProject: {
    type: 'switch',
    effect: 'grants',
    flag: '--trust-project',
    help: "give agents the project's CLAUDE.md, rules, skills and git status",
    helpWhenOff: 'do not, whatever settings or an earlier "always" say',
    says: () => "follow the project's instructions and skills",
  },
  deny: {
    type: 'list',
    effect: 'denies',
    flag: '--deny <rule>',
    help: "overrides every grant, as in 'Bash(git push:*)'",
    says: (rules) => `denied: ${rules.join(', ')}`,
  },
  models: {
    type: 'list',
    effect: 'limits',
    flag: '--allow-model <names>',
    commas: true,
    help: 'the only models that a script may name',
    says: (names) => `only the models ${names.join(', ') || '(none)'}`,
  },
  agentTypes: {
    type: 'list',
    effect: 'limits',
    flag: '--allow-agent-type <names>',
    commas: true,
    help: 'the only agent types that a script may name',
    says: (names) => `only the agent types ${names.join(', ') || '(none)'}`,
  },
}

type AnyValue = NonNullable<Policy[PolicyKey]>

/** One row of the table, for code that treats all keys alike. */
export interface KeyRow extends Omit<KeyFacts<AnyValue>, 'type' | 'effect'> {
  key: PolicyKey
  /** The flag's name alone. */
  flag: string
  usage: string
  type: 'level' | 'switch' | 'list'
  effect: 'grants' | 'denies' | 'limits'
}

export const POLICY_KEYS = Object.entries(TABLE).map(
  ([key, facts]) => ({ ...facts, key, flag: facts.flag.split(' ')[0], usage: facts.flag }) as KeyRow,
)

/** The keys of the journal's first format, which a back end can hold when it is only told the policy. */
const PLAIN: PolicyKey[] = ['allow', 'network', 'models', 'agentTypes']

/** All the others, which only Cordon's own tools can enforce. */
export const OWN_TOOL_KEYS = POLICY_KEYS.filter(({ key }) => !PLAIN.includes(key))

/** Stored call keys and approvals are hashes of a policy's JSON, so this order never changes. Later keys follow it. */
const HASHED = [...PLAIN, 'run', 'hosts', 'outside', 'paths', 'dirs', 'mcp', 'deny', 'trustProject']

export const KEYS_AS_STORED = [
  ...HASHED.flatMap((name) => POLICY_KEYS.filter(({ key }) => key === name)),
  ...POLICY_KEYS.filter(({ key }) => !HASHED.includes(key)),
]

/** The entries of a key whose type is `list`. */
export const entriesIn = (policy: Partial<Policy>, key: PolicyKey) => policy[key] as string[] | undefined

/** An object with something for each of these keys. */
export function byKey<Value>(rows: KeyRow[], valueFor: (row: KeyRow) => Value): Record<PolicyKey, Value> {
  return Object.fromEntries(rows.map((row) => [row.key, valueFor(row)])) as Record<PolicyKey, Value>
}

function noneOf(effect: KeyRow['effect']): Readonly<Partial<Policy>> {
  const rows = OWN_TOOL_KEYS.filter((row) => row.effect === effect)
  return byKey<unknown>(rows, ({ type }) => (type === 'list' ? [] : false)) as Partial<Policy>
}

/** Spread under a policy, it keeps a stored run's or another layer's grants from showing through. */
export const NO_FURTHER_GRANTS = noneOf('grants')
export const NO_DENIALS = noneOf('denies')
