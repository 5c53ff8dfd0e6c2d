// Rules as Claude Code writes them: `Read(./private/**)`, `Bash(git push:*)`, `WebFetch(domain:example.com)`.
// One that cannot be read is an error, because a denial that matches nothing looks just like one that holds.

import { tried } from '../common/peek.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'

export interface Rule {
  /** As it was written. */
  text: string
  /** The name before the brackets, which may hold `*`. */
  name: string
  /** Those of Cordon's tools that it names. None, for a tool that Cordon lacks. */
  tools: ToolName[]
  /** What is in the brackets. Absent when the rule covers every use. */
  specifier?: string
  /** The settings file that it came from, if any. */
  source?: string
  /** Where a path that starts with one `/` starts. Default: the project's folder. */
  base?: string
}

/** Why a use is refused. `flag` is the narrowest that would allow it, if one would. */
export interface Refusal {
  reason: string
  flag?: string
}

const RULE = /^([\w*][\w*.-]*)(?:\((.*)\))?$/s
const MAX_RULE = 4096
const EXAMPLES = 'Write it as Read(./private/**), Bash(git push:*) or WebFetch(domain:example.com).'

/** Throws `invalid-rule`. */
export function parseRule(text: string, origin: Pick<Rule, 'source' | 'base'> = {}): Rule {
  const match = text.length <= MAX_RULE ? RULE.exec(text.trim()) : null
  const name = match?.[1] ?? ''
  const given = match?.[2]?.trim()
  const tools = TOOL_NAMES.filter((tool) =>
    matchesWildcards(name.toLowerCase().replace(/^multi/, ''), tool.toLowerCase()),
  )
  const fault = match ? faultOf(tools, given) : EXAMPLES
  if (fault) {
    const where = origin.source ? ` in ${origin.source}` : ''
    throw cordonError('invalid-rule', `The rule "${printableLine(text)}"${where} cannot be read. ${fault}`)
  }
  return { text: text.trim(), name, tools, specifier: given === '*' ? undefined : given, ...origin }
}

/** The rule, or nothing, for text that grants: what cannot be read grants nothing. */
export function readableRule(text: string): Rule | undefined {
  return tried(() => parseRule(text))
}

function faultOf([tool, another]: ToolName[], specifier: string | undefined): string | undefined {
  if (specifier === undefined || specifier === '*' || tool === undefined) return undefined
  if (specifier === '') return 'Its brackets are empty. To cover every use, leave them out.'
  if (another !== undefined) return 'A rule with brackets names one tool.'
  if (/\)[\s,;]+[A-Z]\w*\(/.test(specifier)) return 'It holds more than one rule. Give each on its own.'
  if (/^(command|file_path|notebook_path|path|url):(?!\*$)/.test(specifier))
    return `Leave out the name of the field. ${EXAMPLES}`
  if (tool === 'WebSearch') return 'WebSearch takes nothing in brackets.'
  if (tool === 'WebFetch')
    return /^domain:\s*[\p{L}\p{N}*_.-]+$/iu.test(specifier) ? undefined : 'Write it as WebFetch(domain:example.com).'
  if (tool !== 'Bash') return /[\0\n]/.test(specifier) ? 'A path holds no line break.' : undefined
  return /^:\*$|:\*\s/.test(specifier) ? '":*" goes at the end, after a command, as in Bash(git push:*).' : undefined
}

/** Whether a rule about reading or about writing files covers a tool: `Edit(...)` holds for Write too. */
export function coversTool({ tools, specifier }: Rule, tool: ToolName): boolean {
  const need = TOOL_NEEDS[tool]
  if (tools.includes(tool)) return true
  if (need !== 'read' && need !== 'write') return false
  return tools.some((named) => TOOL_NEEDS[named] === need && (specifier !== undefined || /^(Read|Edit)$/.test(named)))
}

/** The first of these rules that denies every use of a tool. */
export function wholeDenial(deny: readonly Rule[], tool: ToolName): Rule | undefined {
  return deny.find((rule) => rule.specifier === undefined && coversTool(rule, tool))
}

export function refusalBy({ text, source }: Rule): Refusal {
  return { reason: `the rule ${text}${source ? ` in ${source}` : ''} denies it` }
}

/** Whether `text` is `pattern`, where each `*` stands for any characters. It never backtracks: a script may write both. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*')
  const last = middle.pop()
  if (last === undefined) return text === first
  if (!text.startsWith(first)) return false
  let at = first.length
  for (const part of middle) {
    const found = text.indexOf(part, at)
    if (found < 0) return false
    at = found + part.length
  }
  return text.length - last.length >= at && text.endsWith(last)
}

/** A flag with a value from a script or an agent, safe to paste into a shell. */
export function flagWith(flag: string, value: string, placeholder: string): string {
  return `${flag} ${/^[\w.][\w.:/@+-]{0,200}$/.test(value) ? value : `<${placeholder}>`}`
}
