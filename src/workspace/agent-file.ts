// A definition's fields go into stored hashes, so one that is not written is left out, and never given a default.
import { parse } from 'yaml'
import { isObject } from '../contract/json.js'
import type { AgentDefinition } from '../contract/policy.js'
import { deniedTools, type Field, grantedTools } from './tool-list.js'

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)^---[ \t]*$/ms
const FIELD_START = /^(?=["']?(?:[\w-]+|[Dd]isallowed [Tt]ools)["']?[ \t]*:)/m
/** A line that was meant as a restriction, wherever it stands. */
const RESTRICTIONS = {
  disallowedtools: /^[ \t]*["']?disallowed[-_ ]?tools["']?[ \t]*[:=]/im,
  tools: /^tools[ \t]*=/im,
}
const READ = ['name', 'description', 'tools', 'disallowedtools', 'model', 'effort', 'maxturns', 'isolation']
/** How lines begin in the examples of a description that is not YAML. */
const IN_EXAMPLES = ['user', 'assistant', 'context', 'commentary', 'example', 'examples']

const plain = (key: string): string => key.toLowerCase().replace(/[-_\s"']/g, '')

/**
 * Reads a Markdown agent definition. A file with no front matter, such as a README, is none.
 * Throws when a restriction in it cannot be read.
 */
export function parseAgentFile(fileText: string, fallbackName: string): AgentDefinition | undefined {
  const text = fileText.replace(/\r\n?/g, '\n').trimStart()
  if (!text.startsWith('---')) return undefined
  const match = FRONT_MATTER.exec(text)
  if (!match) throw new Error('its front matter has no closing --- line')
  const frontMatter = match[1] as string
  const fields = readFields(frontMatter)
  const named = byKey(fields)
  for (const [key, line] of Object.entries(RESTRICTIONS)) {
    const stray = named(key).length === 0 && line.exec(frontMatter)?.[0].trim()
    if (stray) throw new Error(`"${stray}" is not a field of its own. Start the line with the name and a colon`)
  }
  const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value.trim()) || undefined
  const word = (key: string): string | undefined => textOf(named(key)[0]?.value)
  const inherits = (key: string): boolean => /^inherit$/i.test(word(key) ?? '')
  const [tools] = named('tools').map(grantedTools)
  const denials = named('disallowedtools')
  const maxTurns = Number(word('maxturns'))
  const hasTurnLimit = Number.isInteger(maxTurns) && maxTurns > 0
  const plans = /^plan$/i.test(word('permissionmode') ?? '')

  const isUsed = (field: Field): boolean => {
    const key = plain(field.key)
    if (key === 'disallowedtools' || IN_EXAMPLES.includes(key)) return true
    if (named(key)[0] !== field) return false
    if (key === 'permissionmode') return plans || /^(default|manual)$/i.test(word(key) ?? '')
    if (key === 'maxturns') return hasTurnLimit
    return READ.includes(key) && (key === 'tools' || typeof field.value === 'string')
  }
  const ignored = [...new Set(fields.filter((field) => !isUsed(field)).map(({ key }) => key))]

  const definition: AgentDefinition = {
    name: word('name') ?? fallbackName,
    description: word('description'),
    instructions: text.slice(match[0].length).trim(),
    tools: tools?.includes('*') ? undefined : tools,
    disallowedTools: denials.length > 0 ? denials.flatMap(deniedTools) : undefined,
    model: inherits('model') ? undefined : word('model'),
    effort: inherits('effort') ? undefined : word('effort'),
    maxTurns: hasTurnLimit ? maxTurns : undefined,
    isolation: isolationOf(named('isolation')[0]),
    permissionMode: plans ? 'plan' : undefined,
    inheritsModel: inherits('model') || undefined,
    ignored: ignored.length > 0 ? ignored : undefined,
  }
  return JSON.parse(JSON.stringify(definition))
}

/** The name that a file which cannot be read would have had. */
export function intendedName(fileText: string, fallbackName: string): string {
  return /^name[ \t]*:[ \t]*["']?([^\s"']+)/im.exec(fileText)?.[1] ?? fallbackName
}

function byKey(fields: Field[]): (key: string) => Field[] {
  const groups = new Map<string, Field[]>(fields.map(({ key }) => [plain(key), []]))
  for (const field of fields) groups.get(plain(field.key))?.push(field)
  return (key) => groups.get(key) ?? []
}

function isolationOf(field: Field | undefined): 'worktree' | undefined {
  const kind = String(field?.value ?? '').trim()
  if (/^(|none|false|no|off|null|~)$/i.test(kind)) return undefined
  if (/^["'`]?worktree["'`]?$/i.test(kind)) return 'worktree'
  throw new Error('its isolation is not "worktree", which is the only kind. Correct or remove the field')
}

/** Descriptions are often not valid YAML (`Use when: ...`), and then each field is read on its own. */
function readFields(frontMatter: string): Field[] {
  const written = frontMatter.split(FIELD_START).flatMap((field): Field[] => {
    const colon = field.indexOf(':')
    const text = field.slice(colon + 1)
    return colon < 0 || /^\s*#/.test(field) ? [] : [{ key: field.slice(0, colon).trim(), value: text, text }]
  })
  const writtenAs = byKey(written)
  const whole = yamlEntries(frontMatter)?.map(([key, value]) => {
    const text = writtenAs(plain(key))[0]?.text
    return { key, value, text: text ?? [value].flat().join(', ') }
  })
  return (
    whole ??
    written.flatMap(
      (field) => yamlEntries(`${field.key}:${field.text}`)?.map(([key, value]) => ({ ...field, key, value })) ?? field,
    )
  )
}

function yamlEntries(text: string): [string, unknown][] | undefined {
  try {
    const value: unknown = parse(text, { schema: 'failsafe', logLevel: 'error' })
    return isObject(value) ? Object.entries(value) : undefined
  } catch {
    return undefined
  }
}
