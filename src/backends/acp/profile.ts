import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable'
import type { AgentRequest } from '../../contract/backend.js'
import type { AgentError } from '../../contract/errors.js'

/** How to start an agent's program. Calls whose launches are equal can share a process. */
export interface Launch {
  command: string
  env?: Record<string, string>
  /** Files to put in an empty folder, in which the program then starts. */
  files?: Record<string, string>
}

/** What is known of one ACP agent beyond the protocol, which leaves an agent free to act without asking. */
export interface Profile {
  /** The name that it must give in `initialize`. */
  name?: string
  /** Its own environment variables, such as its key. */
  variables: string[]
  launch(request: AgentRequest): Launch
  /** Why the policy would not hold, if it would not. */
  enforcementGap(): string | undefined
  /** What the operator should know before this request runs. */
  notice?(request: AgentRequest): string | undefined
  /** The failure behind an update that says that the agent is about to retry by itself. */
  retrying?(update: SessionUpdate): AgentError | undefined
  /** It sends one `usage_update` for each request to its model, and counts tokens for each prompt, not for the session. */
  countsEachTurn?: boolean
  /** It takes names of models that it does not list. */
  takesAnyModel?: boolean
  /** It does not understand "not found", and would never create a file if told so. */
  missingFileIsEmpty?: boolean
}

export function unknownAgent(command: string): Profile {
  return {
    variables: [],
    launch: () => ({ command }),
    enforcementGap: () =>
      "Cordon answers this agent's permission requests and file calls by the policy, but the protocol does not make an agent ask, nor keep it from obeying the project's own settings.",
  }
}
