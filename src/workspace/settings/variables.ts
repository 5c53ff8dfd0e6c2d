import { cordonError } from '../../contract/errors.js'
import { firstIssue, type Layer, settingsSchema, unflatten } from './schema.js'

const asNumber = (text: string): unknown => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text)

/** The first try is always made. */
const asTries = (text: string): unknown => (text === '0' ? 1 : asNumber(text))

/** Any value but a clear "no" switches off: a doubtful one must not leave workflows on. */
const asOffSwitch = (text: string): unknown => (isSwitchedOff(text) ? undefined : true)

const VARIABLES: [name: string, key: string, read: (text: string) => unknown][] = [
  ['CLAUDE_CODE_DISABLE_WORKFLOWS', 'disableWorkflows', asOffSwitch],
  ['CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS', 'limits.concurrency', asNumber],
  ['CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS', 'prefixStaggerMs', asNumber],
  ['CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS', 'limits.stallMs', asNumber],
  ['MAX_STRUCTURED_OUTPUT_RETRIES', 'limits.schemaTries', asTries],
  ['CORDON_BACKEND', 'backend', (text) => text],
]

const asText = (text: string): unknown => text
const asWord = (text: string): unknown => text.toLowerCase()
const whenOn =
  (value: unknown) =>
  (text: string): unknown =>
    isSwitchedOff(text) ? undefined : value

/** Claude Code passes over a wrong value in these, so here one only warns. The later of two for a key wins. */
const LENIENT: typeof VARIABLES = [
  ['CLAUDE_CODE_SUBAGENT_MODEL', 'subagentModel', asText],
  ['CLAUDE_CODE_SUBAGENT_MODEL_FORCE', 'subagentModelForce', (text) => !isSwitchedOff(text)],
  ['CLAUDE_CODE_WORKFLOW_SUBAGENT_MODEL', 'workflowSubagentModel', asText],
  ['CLAUDE_CODE_SUBAGENT_EFFORT', 'subagentEffort', asWord],
  ['CLAUDE_CODE_EFFORT_LEVEL', 'forcedEffort', asWord],
  ['CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL', 'subagentPromptCacheTtl', asWord],
  ['FORCE_PROMPT_CACHING_5M', 'subagentPromptCacheTtl', whenOn('5m')],
  ['DISABLE_PROMPT_CACHING', 'prefixStaggerMs', whenOn(0)],
]

/** For the one variable that any setting outranks. */
export function weakestLayer(env: Record<string, unknown>, file?: string): Layer {
  const isOn = !isSwitchedOff(String(env.ENABLE_PROMPT_CACHING_1H ?? ''))
  const source = `ENABLE_PROMPT_CACHING_1H${file ? ` in ${file}` : ''}`
  return { source, settings: isOn ? { subagentPromptCacheTtl: '1h' } : {} }
}

/** One layer for each variable that is set. `file` is the settings file whose `env` holds them, if any. */
export function variableLayers(env: Record<string, unknown>, file?: string): Layer[] {
  const layers = [...VARIABLES, ...LENIENT].flatMap((variable): Layer[] => {
    const [name, key, read] = variable
    const text = String(env[name] ?? '').trim()
    if (text === '') return []
    const source = file ? `${name} in ${file}` : name
    const parsed = settingsSchema.safeParse(unflatten([[key, read(text)]]))
    if (parsed.success) return [{ source, settings: parsed.data }]
    const { problem } = firstIssue(parsed.error)
    if (LENIENT.includes(variable)) return [{ source, settings: {}, notices: [`${source} is ignored: ${problem}.`] }]
    throw cordonError('invalid-settings', `${source} is "${text}": ${problem}. Change or unset it.`)
  })
  return [...layers, { source: file ?? 'the environment', settings: {}, notices: unsupportedVariables(env, file) }]
}

// Claude Code's settings and variables for workflows and subagents that have no effect here, each with what to do.

const USE_DENY = 'To keep agents of a type from starting, deny Agent(name).'
const ANY_SIZE = 'The size guideline sets when a workflow counts as large.'

const UNSUPPORTED_VARIABLES: Record<string, string> = {
  CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: 'Use --concurrency.',
  CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION: 'Use --max-agents.',
  CLAUDE_CODE_MAX_TURNS: 'Give an agent definition maxTurns.',
  CLAUDE_CODE_DISABLE_EXPLORE_PLAN_AGENTS: USE_DENY,
  CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS: USE_DENY,
  CLAUDE_CODE_WORKFLOW_SIZE_WARNING_AGENTS: ANY_SIZE,
  CLAUDE_CODE_WORKFLOW_SIZE_WARNING_TOKENS: ANY_SIZE,
  CLAUDE_CODE_SAFE_MODE: 'Saved workflows, agent definitions and hooks still load.',
  CLAUDE_SUBAGENT_BG_SHELL_MAX_MS: "No command outlives its agent's call.",
  TASK_MAX_OUTPUT_LENGTH: 'A script gets each answer whole.',
}

const KEYS: Record<string, string> = {
  worktree: "A worktree is a whole checkout of the project's HEAD.",
  strictPluginOnlyCustomization: `Agent definitions load from every folder. ${USE_DENY}`,
  fallbackModel: 'The run waits for a model that is overloaded.',
}

/** Hooks that Claude Code runs around a subagent. */
const HOOKS = ['SubagentStart', 'SubagentStop']

export const isSwitchedOff = (text: string): boolean => /^(|0|false|no|off)$/i.test(text.trim())

/** `file` is the settings file whose `env` holds them, if any. */
function unsupportedVariables(env: Record<string, unknown>, file?: string): string[] {
  return Object.entries(UNSUPPORTED_VARIABLES)
    .filter(([name]) => !isSwitchedOff(String(env[name] ?? '')))
    .map(([name, advice]) => `${name}${file ? ` in ${file}` : ''} is ignored. ${advice}`)
}

export function unsupportedKeys(settings: Record<string, unknown>, file: string): string[] {
  const hooks = HOOKS.filter((event) => Object(settings.hooks)[event]?.length > 0)
  return [
    ...Object.entries(KEYS).flatMap(([key, advice]) =>
      settings[key] ? `${key} in ${file} is ignored. ${advice}` : [],
    ),
    ...hooks.map((event) => `hooks.${event} in ${file} is ignored. Only PreToolUse hooks run.`),
  ]
}
