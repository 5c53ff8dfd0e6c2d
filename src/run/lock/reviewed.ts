// What a reviewer saw of a script, as a lock keeps it, and what of that has changed since.
import { joinNeeds } from '../../check/needs/estimate.js'
import { leastFlags } from '../../check/needs/flags.js'
import { targetKey } from '../../check/target-key.js'
import { printable } from '../../common/text.js'
import type { AgentDefinition } from '../../contract/policy.js'
import type { Lock } from './format.js'
import { namedDefinitions, type Pinned } from './pins.js'

type Reviewed = NonNullable<Lock['reviewed']>

export interface Changes {
  added: string[]
  removed: string[]
}

export interface ReviewChanges {
  needs: Changes
  /** For each script or definition whose words have changed, the lines that are new and those that are gone. */
  prompts: (Changes & { of: string })[]
}

/** A line to an entry, with no line numbers, so that a small edit is a small diff. */
const linesOf = (text: string): string[] =>
  text
    .split(/\r\n?|\n/)
    .filter((line) => line.trim() !== '')
    .map(printable)

function promptsOf({ report: { agents, texts } }: Pinned['script']): string[] {
  const calls = agents.map(({ line, column, prompt, options }) => {
    const fields = Object.entries(options).map(([name, value]) => `\n  ${name}: ${value}`)
    return { line, column, source: `agent: ${prompt}${fields.join('')}` }
  })
  const inOrder = [...calls, ...texts].sort((a, b) => a.line - b.line || a.column - b.column)
  return inOrder.flatMap(({ source }) => linesOf(source))
}

function wordsOf({ name, instructions, ...fields }: AgentDefinition): string[] {
  const said = Object.entries(fields).filter(([, value]) => value !== undefined)
  return [...said.map(([key, value]) => `${key}: ${value}`), instructions].flatMap(linesOf)
}

export function reviewedOf({ script, children }: Pinned, definitions: AgentDefinition[]): Reviewed {
  const needs = joinNeeds([script, ...children].map(({ report }) => report.needs))
  return {
    needs: [...leastFlags(needs), ...needs.skills.map((skill) => `the skill ${skill}`)].map(printable),
    prompts: Object.fromEntries([
      ['script', promptsOf(script)],
      ...children.map((child) => [`child ${targetKey(child.target)}`, promptsOf(child)]),
      ...definitions.map((definition) => [`definition ${definition.name}`, wordsOf(definition)]),
    ]),
  }
}

/** `undefined` for a lock that kept nothing to compare with. */
export function changesSince({ reviewed, definitions = {} }: Lock, plan: Pinned): ReviewChanges | undefined {
  if (!reviewed) return undefined
  const pinned = plan.agentTypes.filter(({ name }) => Object.hasOwn(definitions, name))
  const now = reviewedOf(plan, [...new Set([...pinned, ...namedDefinitions(plan)])])
  const [before, after] = [reviewed, now].map(({ prompts }) => new Map(Object.entries(prompts)))
  const prompts = [...new Set([...Object.keys(now.prompts), ...Object.keys(reviewed.prompts)])]
    .map((of) => ({ of, ...compare(before?.get(of) ?? [], after?.get(of) ?? []) }))
    .filter(({ added, removed }) => added.length + removed.length > 0)
  return { needs: compare(reviewed.needs, now.needs), prompts }
}

function compare(before: string[], after: string[]): Changes {
  return { added: without(after, before), removed: without(before, after) }
}

/** Each of `others` takes away one equal line. */
function without(lines: string[], others: string[]): string[] {
  const left = new Map<string, number>()
  for (const line of others) left.set(line, (left.get(line) ?? 0) + 1)
  return lines.filter((line) => {
    const times = left.get(line) ?? 0
    left.set(line, times - 1)
    return times <= 0
  })
}
