// Reads `tools` and `disallowedTools` as people write them. A denial that is misread lets through what it was meant to
// stop, so doubt is settled towards fewer tools, and a denial that makes no sense throws.
import type { Field } from '../common/front-matter.js'
import { isObject } from '../common/json.js'
import { isToolName } from '../policy/tool-names.js'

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

export function grantedTools(field: Field): string[] {
  return entriesOf(field, (value) => YES.test(value))
}

/** Throws when an entry is neither a name nor a rule, and holds no tool's name either. */
export function deniedTools(field: Field): string[] {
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
