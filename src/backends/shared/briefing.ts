import type { AgentRequest } from '../../contract/backend.js'

const ROLE =
  'You are one agent in an automated workflow. A program reads your final message, so make it the answer itself, complete, and ask no questions.'

/** What every agent is told beside its prompt. Calls that share a prompt cache get the same text. */
export function agentBriefing({ askableTools, definition }: AgentRequest): string {
  const asking = `Each use of ${askableTools.join(', ')} waits for a person's approval. Use them only when the task cannot be done without.`
  return [ROLE, askableTools.length > 0 && asking, definition?.instructions].filter(Boolean).join('\n\n')
}
