// What makes two calls the same on resume. Keys are stored, so all that goes into one is part of the journal's format:
// a call under a policy that format 1 knew must get the very key that it got then.
import { createHash } from 'node:crypto'
import { type AgentDefinition, type Policy, TOOL_NAMES, type ToolName } from '../contract/policy.js'
import { type CallTools, policyGrants } from '../policy/grants.js'
import { isMcpName } from '../policy/mcp-grants.js'
import { needsOwnTools } from '../policy/policy.js'

export const LATER_TOOLS = TOOL_NAMES.slice(TOOL_NAMES.indexOf('WebSearch') + 1)

interface KeyedCall {
  schemaJson?: string
  model?: string
  effort?: string
  isolation?: 'worktree'
  /** The call's own `tools` option. */
  toolRules?: string[]
  /** The definition's and the call's `disallowedTools`. */
  denials?: string[]
  definition?: AgentDefinition
  tools: CallTools
  mcpTools?: string[]
  policy: Policy
}

/** All of a key but the prompt. Calls that share it also share a prefix in the provider's prompt cache. */
export function callPrefix({
  schemaJson,
  model,
  effort,
  isolation,
  toolRules,
  denials,
  definition,
  tools,
  mcpTools,
  policy,
}: KeyedCall): string {
  const persona = definition && [definition.name, definition.instructions, definition.maxTurns]
  const withMcp = mcpTools ? [mcpTools, denials?.filter(isMcpName), definition?.permissionMode] : []
  const granted = keyedTools(tools.granted, policy, (toolRules ?? definition?.tools) !== undefined)
  const known = [schemaJson, model, effort, persona, granted, isolation, policy, ...withMcp]
  const inPart = [tools.limited, toolRules, definition?.tools, denials ?? definition?.disallowedTools]
  return JSON.stringify(needsOwnTools(policy) && tools.limited.length > 0 ? [...known, inPart] : known)
}

/**
 * A tool that format 1 lacked must not change the key of a call that says nothing of it. So it appears only where a
 * list of the call's gives it, or where a denial of the call's takes it away.
 */
function keyedTools(granted: ToolName[], policy: Policy, hasList: boolean): string[] {
  if (hasList) return granted
  const takenAway = LATER_TOOLS.filter((tool) => policyGrants(policy, tool) && !granted.includes(tool))
  return [...granted.filter((tool) => !LATER_TOOLS.includes(tool)), ...takenAway.map((tool) => `-${tool}`)]
}

export function callKey(prefix: string, prompt: string, cwd?: string): string {
  const options = cwd === undefined ? prefix : JSON.stringify({ cwd }) + prefix
  return createHash('sha256').update(options).update(prompt, 'utf16le').digest('base64url')
}

let last: { prefix: string; bare: string } | undefined

/** A call's key with no tools and no policy. `--reuse inputs` compares those by what they leave to the call. */
export function inputsKey({
  prefix,
  request,
  cwd,
}: {
  prefix: string
  request: { prompt: string }
  cwd?: string
}): string {
  if (last?.prefix !== prefix)
    last = { prefix, bare: JSON.stringify((JSON.parse(prefix) as unknown[]).with(4, null).with(6, null)) }
  return callKey(last.bare, request.prompt, cwd).slice(0, 22)
}
