// Deny rules about what may start, and not about a tool: `Workflow`, `Workflow(name)`, `Agent(type)`, its older form
// `Task(type)`, and `Agent(model:name)`. Cordon has no such tools, so passing these rules over would fail open.

import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { AgentFinished } from '../contract/events.js'
import type { Policy } from '../contract/policy.js'
import { matchesWildcards, parseRule, type Rule } from './rules.js'

const fits = (pattern: string, name: string | undefined): boolean =>
  name !== undefined && matchesWildcards(pattern.trim().toLowerCase(), name.toLowerCase())

const shown = ({ text, source }: Rule): string => `rule ${printableLine(text)}${source ? ` in ${source}` : ''}`

/** The operator's own denials and those from Claude Code's settings, where they are about starting something. */
export function startRules({ deny = [] }: Policy, inherited: Rule[]): Rule[] {
  return [...deny.map((text) => parseRule(text)), ...inherited].filter(({ name }) =>
    /^(workflow|agent|task)$/i.test(name),
  )
}

/** Throws `workflows-disabled`. `names` are those of the script and its children. */
export function refuseDeniedWorkflows(rules: Rule[], names: string[]): void {
  const rule = rules.find(
    ({ name, specifier = '*' }) => fits(name, 'workflow') && names.some((each) => fits(specifier, each)),
  )
  if (rule)
    throw cordonError('workflows-disabled', `This workflow is denied by the ${shown(rule)}. Remove that to run it.`)
}

/** Why a rule lets no agent start for a call, if one does. */
export function deniedByRule(
  rules: Rule[],
  call: { agentType?: string; model?: string; isolation?: string },
): AgentFinished['failure'] {
  const rule = rules.find(({ name, specifier = '*' }) => {
    if (fits(name, 'workflow')) return false
    return specifier.split(',').some((part) => {
      const [, field, value = ''] = /^\s*(model|isolation|subagent_type)\s*:(.*)/s.exec(part) ?? []
      if (field === 'model' || field === 'isolation') return fits(value, call[field])
      return fits(field ? value : part, call.agentType)
    })
  })
  return rule && { cause: 'blocked', message: `This agent is denied by the ${shown(rule)}.` }
}

export function* startRuleWarnings(rules: Rule[]): Generator<string> {
  for (const rule of rules) {
    if (rule.specifier === undefined && !fits(rule.name, 'workflow'))
      yield `The ${shown(rule)} stops only the calls that name an agentType. To stop every run, deny Workflow.`
  }
}
