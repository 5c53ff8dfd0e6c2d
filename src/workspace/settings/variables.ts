import { CordonError } from '../../contract/errors.js'
import { firstIssue, type Layer, settingsSchema, unflatten } from './schema.js'
import { isSwitchedOff, unsupportedVariables } from './unsupported.js'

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
    throw new CordonError('invalid-settings', `${source} is "${text}": ${problem}. Change or unset it.`)
  })
  return [...layers, { source: file ?? 'the environment', settings: {}, notices: unsupportedVariables(env, file) }]
}
