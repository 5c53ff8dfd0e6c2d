import { CordonError } from '../../contract/errors.js'
import { firstIssue, type Layer, settingsSchema, unflatten } from './schema.js'

const asNumber = (text: string): unknown => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text)

/** The first try is always made. */
const asTries = (text: string): unknown => (text === '0' ? 1 : asNumber(text))

/** Any value but a clear "no" switches off: a doubtful one must not leave workflows on. */
const asOffSwitch = (text: string): unknown => (/^(0|false|no|off)$/i.test(text) ? undefined : true)

const VARIABLES: [name: string, key: string, read: (text: string) => unknown][] = [
  ['CLAUDE_CODE_DISABLE_WORKFLOWS', 'disableWorkflows', asOffSwitch],
  ['CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS', 'limits.concurrency', asNumber],
  ['CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS', 'prefixStaggerMs', asNumber],
  ['CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS', 'limits.stallMs', asNumber],
  ['MAX_STRUCTURED_OUTPUT_RETRIES', 'limits.schemaTries', asTries],
  ['CORDON_BACKEND', 'backend', (text) => text],
]

/** One layer for each variable that is set. `file` is the settings file whose `env` holds them, if any. */
export function variableLayers(env: Record<string, unknown>, file?: string): Layer[] {
  return VARIABLES.flatMap(([name, key, read]) => {
    const text = String(env[name] ?? '').trim()
    if (text === '') return []
    const source = file ? `${name} in ${file}` : name
    const parsed = settingsSchema.safeParse(unflatten([[key, read(text)]]))
    if (parsed.success) return [{ source, settings: parsed.data }]
    const { problem } = firstIssue(parsed.error)
    throw new CordonError('invalid-settings', `${source} is "${text}": ${problem}. Change or unset it.`)
  })
}
