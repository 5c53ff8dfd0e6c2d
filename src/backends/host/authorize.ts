// Answers a host that is about to use a tool of its own, so that it need not write the path rules again. Nothing here
// can stop a host that does not ask, which is why it still counts as only told the policy.
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { TOOL_NAMES, TOOL_NEEDS } from '../../contract/policy.js'
import { denialsFor, pathRulesFor } from '../../policy/call-rules.js'
import { realPath } from '../../policy/folders.js'
import { coversMcp, isMcpName } from '../../policy/mcp-grants.js'
import { type PathGuard, pathGuard } from '../../policy/path-guard.js'
import { folderBehind } from '../../process/origins.js'
import type { ToolState } from '../../tools/state.js'
import type { Authorization } from './protocol.js'

/** `target` is the path, command or address. Each no is on record. */
export async function authorizeTool(
  request: AgentRequest,
  context: BackendContext,
  name: string,
  target: string,
): Promise<Authorization> {
  const refuse = (reason: string): Authorization => {
    context.report({ type: 'denied', tool: name, detail: target, reason })
    return { allowed: false, reason }
  }
  if (isMcpName(name) && request.mcpTools?.some((granted) => coversMcp(granted, name))) return { allowed: true }
  const tool = TOOL_NAMES.find((known) => known === name)
  if (!tool) return refuse(`you have no tool named ${name}`)

  const need = TOOL_NEEDS[tool]
  if (need === 'read' || need === 'write') {
    const verdict = guardOf(request, context)(target, need)
    if (!verdict.allowed) return refuse(verdict.reason)
  }
  if (request.tools.includes(tool) || (await context.askPermission({ tool, detail: target }))) return { allowed: true }
  return { allowed: false, reason: 'the operator did not allow it' }
}

function guardOf(request: AgentRequest, { toolState }: BackendContext): PathGuard {
  const root = realPath(request.root ?? request.cwd)
  const deny = denialsFor(request, (toolState as ToolState | undefined)?.inherited.deny ?? [])
  const rules = pathRulesFor(request, deny, realPath(folderBehind(root)), root)
  return pathGuard(root, { ...rules, start: realPath(request.cwd) })
}
