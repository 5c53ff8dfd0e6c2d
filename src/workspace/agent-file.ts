// A definition's fields go into stored hashes, so one that is not written is left out, and never given a default.
import { type Field, fieldsByKey, plain, readFrontMatter } from '../common/front-matter.js'
import { isObject } from '../common/json.js'
import type { AgentDefinition } from '../contract/policy.js'
import { isToolName } from '../policy/tool-names.js'

/** A line that was meant as a restriction, wherever it stands. */
const RESTRICTIONS = {
  disallowedtools: /^[ \t]*["']?disallowed[-_ ]?tools["']?[ \t]*[:=]/im,
  tools: /^tools[ \t]*=/im,
  // Not inside a block of text, where a description may well give it as an example.
  isolation: /(?:^|(?<=^[\w-]+:[ \t]*[^\s|>].*\n)[ \t]+)isolation[ \t]*[:=][ \t]*["'`]?worktree/im,
}
/** It may belong to the field above it, so it is only named. */
const INDENTED_LIMIT = /^[ \t]+(tools|maxTurns|permissionMode|isolation)[ \t]*:/gim
const READ = ['name', 'description', 'tools', 'disallowedtools', 'model', 'effort', 'maxturns', 'isolation']
/** How lines begin in the examples of a description that is not YAML. */
const IN_EXAMPLES = ['user', 'assistant', 'context', 'commentary', 'example', 'examples']

/**
 * Reads a Markdown agent definition. A file with no front matter, such as a README, is none.
 * Throws when a restriction in it cannot be read.
 */
export function parseAgentFile(fileText: string, fallbackName: string): AgentDefinition | undefined {
  const text = fileText.replace(/\r\n?/g, '\n').trimStart()
  if (!text.startsWith('---')) return undefined
  const match = readFrontMatter(text)
  if (!match) throw new Error('its front matter has no closing --- line')
  const { frontMatter, fields, body } = match
  const named = fieldsByKey(fields)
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
    if (key === 'skills' || key === 'omitclaudemd') return true
    // A server that is spelt out here would be the file's own program, and is never started.
    if (key === 'mcpservers') return ![field.value].flat().some(isObject)
    if (key === 'maxturns') return hasTurnLimit
    return READ.includes(key) && (key === 'tools' || typeof field.value === 'string')
  }
  const indented = [...frontMatter.matchAll(INDENTED_LIMIT)].map(([, key = '']) => key)
  const ignored = [
    ...new Set([
      ...fields.filter((field) => !isUsed(field)).map(({ key }) => key),
      ...indented.filter((key) => named(plain(key)).length === 0).map((key) => `${key}, which is indented`),
    ]),
  ]

  const definition: AgentDefinition = {
    name: word('name') ?? fallbackName,
    description: word('description'),
    instructions: body,
    tools: tools?.includes('*') ? undefined : tools,
    disallowedTools: denials.length > 0 ? denials.flatMap(deniedTools) : undefined,
    model: inherits('model') ? undefined : word('model'),
    effort: inherits('effort') ? undefined : word('effort'),
    maxTurns: hasTurnLimit ? maxTurns : undefined,
    isolation: isolationOf(named('isolation')[0]),
    permissionMode: plans ? 'plan' : undefined,
    inheritsModel: inherits('model') || undefined,
    skills: namesIn(named('skills')[0]),
    mcpServers: namesIn(named('mcpservers')[0]),
    omitClaudeMd: /^true$/i.test(word('omitclaudemd') ?? '') || undefined,
    ignored: ignored.length > 0 ? ignored : undefined,
  }
  return JSON.parse(JSON.stringify(definition))
}

/** The name that a file which cannot be read would have had. */
export function intendedName(fileText: string, fallbackName: string): string {
  return /^name[ \t]*:[ \t]*["']?([^\s"']+)/im.exec(fileText)?.[1] ?? fallbackName
}

/** From a list, from text with commas, or from the keys of a map. A field with no value says nothing. */
function namesIn(field: Field | undefined): string[] | undefined {
  if (!field?.value) return undefined
  return [field.value]
    .flat()
    .flatMap((item) => (isObject(item) ? Object.keys(item) : String(item).split(/[\s,[\]"']+/)))
    .filter((name) => name !== '' && name !== '-')
}

function isolationOf(field: Field | undefined): 'worktree' | undefined {
  const kind = String(field?.value ?? '').trim()
  if (/^(|none|false|no|off|null|~)$/i.test(kind)) return undefined
  if (/^["'`]?worktree["'`]?$/i.test(kind)) return 'worktree'
  throw new Error('its isolation is not "worktree", which is the only kind. Correct or remove the field')
}

// Reads `tools` and `disallowedTools` as people write them. A denial that is misread lets through what it was meant to
// stop, so doubt is settled towards fewer tools, and a denial that makes no sense throws.

const LONGEST_RULE = 4096
/** A name, or a comment to the end of its line. */
const NAME = /#.*|[^\s,;()[\]"'`“”‘’，、]+/y
const YES = /^(|true|yes|on|allow|allowed)$/i
const NO = /^(false|no|off|allow|allowed)$/i

/** The end of the brackets that open at `start`. A quote hides brackets, unless it never closes, as an apostrophe may not. */
function closingOf(text: string, start: number): number | undefined {
  for (const marks of [/\\.|"(?:\\.|[^"\\\n])*"|(?<!\w)'[^'\n]*'|[()]/g, /[()]/g]) {
    let depth = 0
    for (const { 0: mark, index } of text.slice(start, start + LONGEST_RULE).matchAll(marks)) {
      if (mark === '(') depth++
      else if (mark === ')' && --depth === 0) return start + index + 1
    }
  }
  return undefined
}

/** Each name, with any rule in brackets after it. Brackets that never close take the rest, as a rule that cannot be read. */
function split(text: string): string[] {
  const entries: string[] = []
  for (let at = 0; at < text.length; ) {
    NAME.lastIndex = at
    const name = NAME.exec(text)?.[0] ?? ''
    at += name.length || 1
    if (name === '' || name === '-' || name.startsWith('#')) continue
    // After a space, brackets may hold only a remark. For Bash that is not worth the risk.
    const gap = (/^bash$/i.test(name) ? /^ *(?=\()/ : /^(?=\()|^ +(?=\([^\s)]*[*/:])/).exec(text.slice(at, at + 200))
    const start = at + (gap?.[0].length ?? 0)
    if (gap) at = closingOf(text, start) ?? text.length
    entries.push(name.replace(/^\*\*(\w+)\*\*$/, '$1') + text.slice(start, at).trimEnd())
  }
  return entries
}

const isWhole = (entry: string): boolean =>
  !entry.includes('(') || closingOf(entry, entry.indexOf('(')) === entry.length

/** `takes` says whether a map's value puts its key on the list. */
function entriesOf({ value, text }: Field, takes: (value: string) => boolean): string[] {
  const walk = (part: unknown): string[] => {
    if (typeof part === 'string') return split(part)
    if (Array.isArray(part)) return part.flatMap(walk)
    return Object.entries(isObject(part) ? part : {}).flatMap(([key, inner]) => {
      if (/^(name|tool)s?$/i.test(key)) return walk(inner)
      return takes(typeof inner === 'object' && inner !== null ? 'more' : String(inner ?? '')) ? split(key) : []
    })
  }
  const entries = walk(value)
  // YAML cuts a rule at a comma, a colon or a #, or takes it for a map.
  return entries.every(isWhole) && !hasCutKey(value) ? entries : split(text)
}

function hasCutKey(value: unknown): boolean {
  return [value].flat().some((part) => isObject(part) && !Object.keys(part).every(isWhole))
}

function grantedTools(field: Field): string[] {
  return entriesOf(field, (value) => YES.test(value))
}

/** Throws when an entry is neither a name nor a rule, and holds no tool's name either. */
function deniedTools(field: Field): string[] {
  const isMap = [field.value].flat().some(isObject)
  return entriesOf(field, (value) => !NO.test(value)).flatMap((entry) => {
    const name = entry.split('(')[0] as string
    if (/^(all|everything)$/i.test(entry)) return '*'
    if (isToolName(name)) return entry
    // As in `Write/Edit`, or a sentence.
    const within = name.split(/\W+/).filter(isToolName)
    if (within.length > 0) return within
    if (!isMap && /^([a-z][\w./*-]*|[&+|/~])$/i.test(name) && !/^(true|yes)$/i.test(name)) return entry
    throw new Error(`its ${field.key} cannot be read at "${entry.slice(0, 80)}". Write names with commas: Write, Edit`)
  })
}
