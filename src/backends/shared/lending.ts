// What every back end that borrows Cordon's tools tells its agents, and which of its provider's tools it may add.
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { Toolbox } from '../../tools/toolbox.js'

const ROLE =
  'You are one agent in an automated workflow. A program reads your final message, so make it the answer itself, complete, and ask no questions.'

/** What every agent is told beside its prompt. Calls that share a prompt cache get the same text. */
export function agentBriefing({ askableTools, definition }: AgentRequest, tools: Toolbox): string {
  const askable = askableTools.filter((tool) => tools.has(tool))
  const asking = `Each use of ${askable.join(', ')} waits for a person's approval. Use them only when the task cannot be done without.`
  return [ROLE, tools.briefing, askable.length > 0 && asking, ...tools.background, definition?.instructions]
    .filter(Boolean)
    .join('\n\n')
}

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
