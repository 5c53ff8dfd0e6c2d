import { type Command, InvalidArgumentError, Option } from 'commander'
import { BACKEND_NAMES, type BackendName } from '../backends/catalog.js'
import { REUSE_RULE_NAMES, type ReuseRule } from '../contract/events.js'
import { DEFAULT_LIMITS, type Limits } from '../contract/limits.js'
import type { Policy } from '../contract/policy.js'
import { placeOfDir } from '../policy/folders.js'
import { byKey, type KeyRow, LEVELS, POLICY_KEYS } from '../policy/keys.js'
import type { Settings } from '../workspace/settings/schema.js'

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }
/** A timer holds no more than 24.8 days. */
const LONGEST_MS = 24 * 86_400_000
/** Long enough for a weekly limit. */
const USUAL_QUOTA_WAIT_MS = 8 * 86_400_000

export interface ArgsFlags {
  args?: string
  argsFile?: string
}

interface BackendFlags {
  backend?: BackendName
  command?: string
  commandJson?: boolean
  lendTools?: boolean
  model?: string
  agentEnv?: string[]
  waiveEnforcement?: boolean
  seed?: number
}

/** The policy's own flags are beside these, under the names that commander gives them. */
export interface RunFlags extends BackendFlags {
  reuse?: ReuseRule
  concurrency?: number
  maxAgents?: number
  maxTokens?: number
  maxCost?: number
  timeout?: number
  /** `true` when the flag has no value. */
  waitForQuota?: number | true
  limit?: Partial<Limits>
  budget?: number
  strict?: boolean
  requireContainment?: boolean
  expectSha256?: string[]
  locked?: string
}

export interface DriveFlags {
  yes?: boolean
  json?: boolean
  failOnNull?: boolean
  failOnDenied?: boolean
  background?: boolean
  events?: boolean
}

export function addArgsFlags(command: Command): Command {
  return command
    .option('--args <json>', "the script's args, as JSON")
    .option('--args-file <file>', 'the same from a file, or - for standard input')
}

/** Who does the agents' work. */
export function addBackendFlags(command: Command): Command {
  return command
    .optionsGroup('Back end:')
    .addOption(new Option('--backend <name>', 'who does the work').choices(BACKEND_NAMES))
    .option('--command <shell>', 'the program of the command back end, or an ACP agent')
    .option('--command-json', 'the command replies in JSON, with usage and errors')
    .option('--lend-tools', "the host back end's agents use Cordon's tools, and no others")
    .option('--model <name>', 'for calls that name no model')
    .option('--agent-env <names>', 'more environment variables for agent programs', list)
    .option('--waive-enforcement', 'use a back end that cannot enforce the policy')
    .option('--seed <number>', "varies a rehearsal's made-up answers", amount({ least: 0 }))
    .optionsGroup('Options:')
}

export function addReuseFlag(command: Command): Command {
  const about = "which saved results to keep; inputs also draws on the project's other runs (default: prefix)"
  return command.addOption(new Option('--reuse <rule>', about).choices(REUSE_RULE_NAMES))
}

export function addDryRunFlag(command: Command): Command {
  return command.addOption(
    new Option('--dry-run', 'list what would be reused and what would run, and run nothing').conflicts('events'),
  )
}

function optionFor({ type, effect, usage, commas, help }: KeyRow): Option {
  const option = new Option(usage, help)
  if (type === 'level') return option.choices(LEVELS)
  // An empty list of limits allows nothing, so it can be meant.
  if (type === 'list') return option.argParser(!commas ? repeated : effect === 'limits' ? list : listed)
  return option
}

function addPolicyFlags(command: Command): Command {
  for (const row of POLICY_KEYS) {
    command.addOption(optionFor(row))
    if (row.helpWhenOff) command.option(row.flag.replace('--', '--no-'), row.helpWhenOff)
  }
  return command
}

export const isPolicyFlag = ({ long }: Option): boolean => POLICY_KEYS.some(({ flag }) => flag === long)

function policyFromFlags(flags: RunFlags): Partial<Policy> {
  const given = flags as Record<string, unknown>
  const policy = byKey(POLICY_KEYS, (row) => given[optionFor(row).attributeName()]) as Partial<Policy>
  return { ...policy, dirs: policy.dirs?.map((dir) => placeOfDir(dir, process.cwd())) }
}

/** The back end, the policy and the limits: all that `setUpRun` reads. */
export function addRunFlags(command: Command): Command {
  return addPolicyFlags(addBackendFlags(command).optionsGroup('Policy:'))
    .option('--strict', 'refuse a script that uses more than the four bindings')
    .option('--expect-sha256 <hashes>', "refuse any other script; its children's hashes come after its own", hashes)
    .option('--require-containment', 'refuse unless every layer of the sandbox is on')
    .optionsGroup('Limits:')
    .option('--concurrency <number>', 'agents at once', amount({ most: 256 }))
    .option('--max-agents <number>', `agents in the run (default: ${DEFAULT_LIMITS.agents})`, amount())
    .option('--max-tokens <number>', 'stop once this many are spent, such as 500k', amount())
    .option('--max-cost <dollars>', 'stop once this much is spent', dollars)
    .option('--timeout <duration>', 'stop after this long, such as 90m', duration({ least: 1 }))
    .option('--wait-for-quota [duration]', 'sleep until a quota is reset, for at most this long', duration())
    .option('--limit <name=number>', `one of ${Object.keys(DEFAULT_LIMITS).join(', ')}`, limit)
    .option('--budget <tokens>', 'what the script reads as budget.total', amount({ least: 0 }))
    .optionsGroup('Options:')
}

export function addLockedFlag(command: Command): Command {
  return command.option(
    '--locked <file>',
    'hold the script, the policy and the limits to this lock',
    (path) => repeated(path)[0],
  )
}

/** How a run is approved, and how its end is told. */
export function addDriveFlags(command: Command): Command {
  return command
    .option('-y, --yes', 'run without asking')
    .option('--json', 'print the whole outcome as one JSON object')
    .option('--fail-on-null', 'exit with 1 if an agent failed or an item was dropped')
    .option('--fail-on-denied', 'exit with 1 if an agent was denied a tool, or tried one that it did not have')
    .option('--background', "print the run's id at once, and let it outlive the terminal")
    .addOption(
      new Option('--events', 'print events as JSON lines, and take controls on standard input').conflicts('background'),
    )
}

/** The flags as the settings that they override. */
export function settingsFromFlags(flags: RunFlags): Settings {
  const { backend, command, commandJson, model, agentEnv, waiveEnforcement, requireContainment, seed } = flags
  return {
    ...{ backend, command, commandJson, model, agentEnv, waiveEnforcement, requireContainment },
    reuse: flags.reuse,
    lendTools: flags.lendTools,
    rehearsal: seed === undefined ? undefined : { seed },
    policy: policyFromFlags(flags),
    limits: {
      ...flags.limit,
      concurrency: flags.concurrency ?? flags.limit?.concurrency,
      agents: flags.maxAgents ?? flags.limit?.agents,
      tokens: flags.maxTokens,
      costUsd: flags.maxCost,
      timeoutMs: flags.timeout,
      quotaWaitMs: flags.waitForQuota === true ? USUAL_QUOTA_WAIT_MS : flags.waitForQuota,
    },
  }
}

/** Names with commas between them, added to those of the same flag before. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((name) => name.trim())].filter(Boolean)
}

/** A rule may hold commas, so each has a flag of its own. An empty one is often a variable that was not set. */
function repeated(text: string, earlier: string[] = []): string[] {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.')
  return [...earlier, text]
}

function listed(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...repeated(text).flatMap((given) => list(given))]
}

/** A whole number, as people write large ones: `1000`, `1,000`, `1_000`, `1k`, `1.5M`. */
export function amount({ least = 1, most = Number.MAX_SAFE_INTEGER } = {}): (text: string) => number {
  return (text) => {
    const [, digits, suffix = ''] = /^(\d+|\d+\.\d+(?=[km])|\d{1,3}(?:[,_]\d{3})+)([km]?)$/i.exec(text.trim()) ?? []
    const value = Number(`${digits?.replace(/[,_]/g, '')}e${{ k: 3, m: 6 }[suffix.toLowerCase()] ?? 0}`)
    if (Number.isInteger(value) && value >= least && value <= most) return value
    const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`
    throw new InvalidArgumentError(`Give a whole number ${range}.`)
  }
}

/** Milliseconds, from `90s`, `1.5h` or `1h30m`. A bare number is seconds, as it is for timeout(1). */
function duration({ least = 0 } = {}): (text: string) => number {
  return (text) => {
    const parts = text
      .toLowerCase()
      .replaceAll(' ', '')
      .replace(/^[\d.]+$/, '$&s')
      .split(/(?<=[a-z])(?=\d)/)
    const ms = parts.reduce((sum, part) => {
      const [, digits, unit = ''] = /^(\d*\.?\d+)(ms|s|m|h|d)$/.exec(part) ?? []
      return sum + Math.round(Number(digits) * Number(UNIT_MS[unit]))
    }, 0)
    if (ms >= least && ms <= LONGEST_MS) return ms
    throw new InvalidArgumentError(`Give a time such as 90s, 45m or 1h30m, ${least ? 'above zero and ' : ''}up to 24d.`)
  }
}

function dollars(text: string): number {
  const value = /^\$?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text.replace('$', '')) : 0
  if (value > 0) return value
  throw new InvalidArgumentError('Give US dollars above zero, such as 2.50.')
}

function hashes(text: string, earlier: string[] = []): string[] {
  const given = text.split(',').map((hash) => hash.trim())
  if (given.every((hash) => /^[0-9a-f]{64}$/i.test(hash))) return [...earlier, ...given]
  throw new InvalidArgumentError('Give all 64 hexadecimal digits, as `cordon check` prints them.')
}

function limit(text: string, earlier: Partial<Limits> = {}): Partial<Limits> {
  const [name = '', value = ''] = text.split('=', 2)
  if (Object.hasOwn(DEFAULT_LIMITS, name)) return { ...earlier, [name]: amount()(value) }
  throw new InvalidArgumentError(`Name one of ${Object.keys(DEFAULT_LIMITS).join(', ')}, as in memoryMb=256.`)
}
