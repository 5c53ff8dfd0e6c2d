import { parse } from 'yaml'
import { isObject } from '../contract/json.js'
import type { AgentDefinition } from '../contract/policy.js'

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)^---[ \t]*$/ms
const FIELD_START = /^(?=[\w-]+[ \t]*:)/m
/** A name, with any rule in brackets after it, as in `Bash(git diff:*)`. */
const TOOL = /[^\s,;()[\]"']+(\([^)]*\))?/g

/** Reads a Markdown agent definition. A file with no front matter, such as a README, is none. */
export function parseAgentFile(fileText: string, fallbackName: string): AgentDefinition | undefined {
  const text = fileText.replace(/\r\n?/g, '\n').trimStart()
  if (!text.startsWith('---')) return undefined
  const match = FRONT_MATTER.exec(text)
  if (!match) throw new Error('its front matter has no closing --- line')
  const fields = readFields(match[1] as string)
  const word = (key: string): string | undefined => {
    const value = fields.get(key)
    return typeof value === 'string' && value.trim() !== '' ? value.trim() : undefined
  }
  const unlessInherited = (key: string): string | undefined =>
    /^inherit$/i.test(word(key) ?? '') ? undefined : word(key)
  const tools = toolNames(fields.get('tools'))
  const maxTurns = Number(word('maxturns'))
  const definition: AgentDefinition = {
    name: word('name') ?? fallbackName,
    description: word('description'),
    instructions: text.slice(match[0].length).trim(),
    tools: tools?.includes('*') ? undefined : tools,
    disallowedTools: toolNames(fields.get('disallowedtools')),
    model: unlessInherited('model'),
    effort: unlessInherited('effort'),
    maxTurns: Number.isInteger(maxTurns) && maxTurns > 0 ? maxTurns : undefined,
  }
  return JSON.parse(JSON.stringify(definition))
}

/** Descriptions are often not valid YAML (`Use when: ...`), and then each field is read on its own. */
function readFields(frontMatter: string): Map<string, unknown> {
  const entries =
    yamlEntries(frontMatter) ??
    frontMatter.split(FIELD_START).flatMap((field): [string, unknown][] => {
      const colon = field.indexOf(':')
      return yamlEntries(field) ?? (colon < 0 ? [] : [[field.slice(0, colon), field.slice(colon + 1)]])
    })
  // Reversed, so that the first of a key wins.
  return new Map(entries.reverse().map(([key, value]) => [key.toLowerCase().replace(/[-_\s]/g, ''), value]))
}

function yamlEntries(text: string): [string, unknown][] | undefined {
  try {
    const value: unknown = parse(text, { schema: 'failsafe', logLevel: 'error' })
    return isObject(value) ? Object.entries(value) : undefined
  } catch {
    return undefined
  }
}

/** From a list or from text with commas. Whatever else was written there grants nothing. */
function toolNames(value: unknown): string[] | undefined {
  if (value === undefined) return undefined
  const text = [value].flat().filter((item) => typeof item === 'string')
  return text.join(',').match(TOOL) ?? []
}
