// Which skills an agent may load. `Skill` names them all, and `Skill(lint)` or `Skill(kit:*)` some.
import type { AgentRequest } from '../contract/backend.js'
import { isBuiltInReader } from './built-in-agents.js'
import { matchesWildcards, type Rule, readableRule } from './rules.js'

interface Named {
  name: string
  aliases: string[]
}

function namesSkill(rule: Rule | undefined, { name, aliases }: Named): boolean {
  if (!rule || !matchesWildcards(rule.name.toLowerCase(), 'skill')) return false
  const given = (rule.specifier ?? '*').toLowerCase().replace(/^(skill:)?\/?/, '')
  // What follows the name speaks of arguments, and `lint:*` is either that or a plugin's skills.
  const patterns = [given.split(' ')[0] as string, given.replace(/:\*$/, '')]
  return [name, ...aliases].some((each) => patterns.some((pattern) => matchesWildcards(pattern, each.toLowerCase())))
}

/** Whether the call's and its definition's lists of tools leave the agent a skill. */
export function grantsSkill(
  { toolRules, definition }: Pick<AgentRequest, 'toolRules' | 'definition'>,
  skill: Named,
): boolean {
  const isOn = (names: string[]): boolean => names.some((name) => namesSkill(readableRule(name), skill))
  const lists = [toolRules, isBuiltInReader(definition) ? undefined : definition?.tools]
  return lists.every((names) => !names || isOn(names)) && !isOn(definition?.disallowedTools ?? [])
}

export function deniesSkill(deny: readonly Rule[], skill: Named): Rule | undefined {
  return deny.find((rule) => namesSkill(rule, skill))
}
