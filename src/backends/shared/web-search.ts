import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { Toolbox } from '../../tools/toolbox.js'

/** Whether an agent may have a search that its provider runs without asking. The operator is told when one is withheld. */
export function maySearch(
  tools: Toolbox,
  request: AgentRequest,
  report: BackendContext['report'],
  backend: string,
): boolean {
  if (tools.givesOutright('WebSearch')) return true
  const message = `Agents on ${backend} have no WebSearch while a hook must see each use of it, or a rule denies a domain.`
  if (tools.has('WebSearch') && request.tools.includes('WebSearch')) report({ type: 'notice', message })
  return false
}
