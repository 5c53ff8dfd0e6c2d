// Which MCP tools a policy gives, and what a call is left with. A name is `mcp__server__tool`, in any letter case, and
// `mcp__server` stands for all of a server's tools.

import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { AgentDefinition, Policy } from '../contract/policy.js'
import { matchesWildcards } from './rules.js'

const PREFIX = /^mcp__/i

export const isMcpName = (name: string): boolean => PREFIX.test(name.trim())

/** A server's or a tool's name as Claude Code spells it in rules, and as every provider takes it. */
export const plainName = (name: string): string => name.replace(/[^\w*-]/g, '_')

export const mcpName = (server: string, tool = '*'): string =>
  tool === '*' ? `mcp__${plainName(server)}` : `mcp__${plainName(server)}__${plainName(tool)}`

/** An entry of `policy.mcp`, or a name. Either part may hold `*`. */
export function splitMcpName(text: string): { server: string; tool: string } {
  const name = text.trim().replace(PREFIX, '')
  const cut = name.indexOf('__')
  if (cut < 0) return { server: plainName(name), tool: '*' }
  return { server: plainName(name.slice(0, cut)), tool: plainName(name.slice(cut + 2)) }
}

/** A name as `policy.mcp` and its flag spell it. */
export const asMcpEntry = (name: string): string => name.replace(PREFIX, '').replace(/__\*$/, '')

/** Throws `invalid-rule`. */
export function checkMcpEntry(entry: string): void {
  const { server, tool } = splitMcpName(entry)
  if (server !== '' && tool !== '' && !server.includes('*') && !/[(),\p{Cc}]/u.test(entry) && entry.length <= 256)
    return
  throw cordonError(
    'invalid-rule',
    `--allow-mcp "${printableLine(entry)}" cannot be read. Name one server, as tickets, or one tool, as tickets__lookup.`,
  )
}

/** Whether all that `name` stands for lies within `pattern`. */
export function coversMcp(pattern: string, name: string): boolean {
  const outer = splitMcpName(pattern.toLowerCase())
  const inner = splitMcpName(name.toLowerCase())
  return matchesWildcards(outer.server, inner.server) && matchesWildcards(outer.tool, inner.tool)
}

/** Whether the name in a denial covers `name`. It may be any pattern, such as `*` or `mcp__*delete*`. */
export function deniesMcp(denial: string, name: string): boolean {
  const pattern = (denial.split('(')[0] as string).trim()
  return (
    (isMcpName(pattern) && coversMcp(pattern, name)) ||
    matchesWildcards(plainName(pattern).toLowerCase(), name.toLowerCase())
  )
}

/** Whether a denial may take some of the tools that `name` stands for. */
export function touchesMcp(denial: string, name: string): boolean {
  const pattern = (denial.split('(')[0] as string).trim().toLowerCase()
  const { server, tool } = splitMcpName(name.toLowerCase())
  if (!tool.includes('*')) return deniesMcp(denial, name)
  const [start, fixed] = [`mcp__${server}__`, plainName(pattern).split('*')[0] as string]
  return deniesMcp(denial, name) || fixed.startsWith(start) || (pattern.includes('*') && start.startsWith(fixed))
}

/** The names that two lists both give. */
export function sharedMcp(one: readonly string[], other: readonly string[]): string[] {
  const narrower = (left: string, right: string): string[] => {
    const [a, b] = [splitMcpName(left), splitMcpName(right)]
    const name = mcpName(a.server, b.tool)
    return coversMcp(right, left) ? [left] : coversMcp(left, name) && coversMcp(right, name) ? [name] : []
  }
  return [...new Set(one.flatMap((left) => other.flatMap((right) => narrower(left, right))))]
}

/**
 * What a call's own `tools` and its definition leave of the policy's MCP tools. A denial of a part of a server is not in
 * it, since no list of names can say that: whoever gives the tools must also ask `deniesMcp`.
 */
export function mcpToolsFor(
  { mcp = [], deny = [] }: Pick<Policy, 'mcp' | 'deny'>,
  definition: AgentDefinition | undefined,
  asked: readonly string[] | undefined,
): string[] {
  // A name with brackets would give a part of a tool, which nothing here can hold an agent to.
  const named = (names: readonly string[] | undefined): string[] | undefined =>
    names?.includes('*') ? undefined : names?.filter((name) => isMcpName(name) && !name.includes('('))
  const lists = [named(asked), named(definition?.tools), definition?.mcpServers?.map((server) => mcpName(server))]
  const granted = mcp.map(splitMcpName).map(({ server, tool }) => mcpName(server, tool))
  const denials = [...deny, ...(definition?.disallowedTools ?? [])]
  return lists
    .reduce<string[]>((left, list) => (list ? sharedMcp(left, list) : left), [...new Set(granted)])
    .filter((name) => !denials.some((denial) => deniesMcp(denial, name)))
    .sort()
}
