// Each place in a script or a definition that seems to ask for something, and whether its agent could have that at all.

import type { AgentDefinition, ToolName } from '../../contract/policy.js'
import { TOOL_NEEDS } from '../../contract/policy.js'
import type { ScriptSource } from '../../contract/script.js'
import { toolsFor } from '../../policy/grants.js'
import { namesTool, toolsNeeding } from '../../policy/tool-names.js'
import { Findings, type Position } from '../findings.js'
import { findSigns } from './signs.js'
import type { Need, Want } from './vocabulary.js'

/** One line behind the estimate. */
export interface Claim extends Want, Position {
  /** The script, a child or a definition's file. `agent type NAME` for a definition that was given without its file. */
  file: string
  excerpt: string
  /** It comes from `tools` or `isolation`, and not from words. */
  option?: true
}

/** An agent definition, with its file where there is one, so that a claim can name the line. */
export interface DefinitionSource extends AgentDefinition {
  file?: ScriptSource
}

type Place = [offset: number, Want & Pick<Claim, 'option'>]

const TOOLS_FOR: Partial<Record<Need, ToolName[]>> = {
  run: ['Bash'],
  outside: ['Bash'],
  write: toolsNeeding('write', 'shell'),
  web: [...toolsNeeding('network'), 'Bash'],
  host: ['WebFetch', 'Bash'],
}
const LINES_FOR_ONE_WANT = 3
const MOST_OF_ONE_NEED = 100

/** The needs that some policy could meet for a call. No flag gives an agent what its own options take away. */
export function couldUse(
  definition: AgentDefinition | undefined,
  asked: string[] | undefined,
): (need: Need) => boolean {
  const { granted, limited } = toolsFor({ allow: 'shell', network: true }, definition, asked)
  const denied = definition?.disallowedTools ?? []
  const changesNothing = namesTool(denied, 'Edit') && namesTool(denied, 'Write')
  const tools = [...granted, ...limited]
  return (need) =>
    !(need === 'write' && changesNothing) && (TOOLS_FOR[need]?.some((tool) => tools.includes(tool)) ?? true)
}

/** What an entry of a `tools` list asks for. */
export function toolWants(entry: string): Want[] {
  const [, name = '', part = ''] = /^\s*([\w-]*)(?:\((.*))?/s.exec(entry.slice(0, 300)) ?? []
  const tool = (Object.keys(TOOL_NEEDS) as ToolName[]).find((each) => namesTool([name], each))
  if (!tool) return name.startsWith('mcp__') ? findSigns(name) : []
  if (tool === 'Bash') {
    const commands = findSigns(part)
    return commands.length > 0 ? commands : [{ need: 'run' }]
  }
  if (TOOL_NEEDS[tool] !== 'network') return TOOL_NEEDS[tool] === 'write' ? [{ need: 'write' }] : []
  const hosts = findSigns(part.replace(/^domain:\s*/, 'fetch https://')).filter(({ need }) => need === 'host')
  return hosts.length > 0 ? hosts : findSigns(tool)
}

export function claimAt(
  findings: Findings,
  offset: number,
  { need, value, option }: Want & Pick<Claim, 'option'>,
): Claim {
  return {
    need,
    ...(value !== undefined && { value }),
    ...(option && { option }),
    file: findings.file,
    ...findings.place(offset),
  }
}

export function definitionClaims(definition: DefinitionSource): Claim[] {
  const { name, instructions, tools = [], isolation, file } = definition
  const text = file?.source.replace(/\r\n?/g, '\n') ?? instructions
  const findings = new Findings(text, file?.filename ?? `agent type ${name}`)
  const body = Math.max(0, text.lastIndexOf(instructions))
  const field = (key: RegExp): number => (file ? Math.max(0, text.search(key)) : 0)
  const toolsAt = field(/^tools\b/im)
  const asOption = (at: number, want: Want): Place => [at, { ...want, option: true }]
  const places: Place[] = [
    ...tools.flatMap(toolWants).map((want) => asOption(toolsAt, want)),
    ...(isolation ? [asOption(field(/^isolation\b/im), { need: 'write' })] : []),
    ...findSigns(instructions).map((sign): Place => [body + sign.start, sign]),
  ]
  const could = couldUse(withPlanMode(definition), undefined)
  const isNew = firstFew()
  return places.filter(([, want]) => could(want.need) && isNew(want)).map(([at, want]) => claimAt(findings, at, want))
}

export function withPlanMode(definition: AgentDefinition): AgentDefinition {
  if (definition.permissionMode !== 'plan') return definition
  return { ...definition, disallowedTools: [...(definition.disallowedTools ?? []), 'Edit', 'Write', 'Bash'] }
}

/** A filter that keeps a report short. Each need has its own room, so that a flood of one hides no other. */
export function firstFew(): (want: Want) => boolean {
  const lines = new Map<Need, Map<string | undefined, number>>()
  return ({ need, value }) => {
    const ofNeed = lines.get(need) ?? new Map<string | undefined, number>()
    lines.set(need, ofNeed)
    const earlier = ofNeed.get(value) ?? 0
    if (earlier === 0 ? ofNeed.size === MOST_OF_ONE_NEED : earlier === LINES_FOR_ONE_WANT) return false
    ofNeed.set(value, earlier + 1)
    return true
  }
}
