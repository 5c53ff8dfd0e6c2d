// The YAML at the top of an agent definition, a skill or a rule, as people write it.

import { parse } from 'yaml'
import { isObject } from './json.js'
import { tried } from './peek.js'

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)^---[ \t]*$/ms
const FIELD_START = /^(?=["']?(?:[\w-]+|[Dd]isallowed [Tt]ools)["']?[ \t]*:)/m

/** One field of the front matter. */
export interface Field {
  key: string
  /** As YAML reads it, with every scalar a string. The text itself where it is not YAML. */
  value: unknown
  /** All that follows the colon, as written. */
  text: string
}

export const plain = (key: string): string => key.toLowerCase().replace(/[-_\s"']/g, '')

/** `undefined` when the text has none, or it never closes. Lines must end in `\n` alone. */
export function readFrontMatter(text: string): { frontMatter: string; fields: Field[]; body: string } | undefined {
  const [whole, frontMatter = ''] = FRONT_MATTER.exec(text) ?? []
  if (whole === undefined) return undefined
  return { frontMatter, fields: readFields(frontMatter), body: text.slice(whole.length).trim() }
}

export function fieldsByKey(fields: Field[]): (key: string) => Field[] {
  const groups = new Map<string, Field[]>(fields.map(({ key }) => [plain(key), []]))
  for (const field of fields) groups.get(plain(field.key))?.push(field)
  return (key) => groups.get(key) ?? []
}

/** Descriptions are often not valid YAML (`Use when: ...`), and then each field is read on its own. */
function readFields(frontMatter: string): Field[] {
  const written = frontMatter.split(FIELD_START).flatMap((field): Field[] => {
    const colon = field.indexOf(':')
    const text = field.slice(colon + 1)
    return colon < 0 || /^\s*#/.test(field) ? [] : [{ key: field.slice(0, colon).trim(), value: text, text }]
  })
  const writtenAs = fieldsByKey(written)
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
  const value: unknown = tried(() => parse(text, { schema: 'failsafe', logLevel: 'error' }))
  return isObject(value) ? Object.entries(value) : undefined
}
