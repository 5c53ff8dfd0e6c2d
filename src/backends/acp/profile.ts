import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable'
import type { AgentError } from '../../contract/errors.js'
import type { MediaLimits } from '../../tools/tool.js'
import type { Toolbox } from '../../tools/toolbox.js'

/** How to start an agent's program. Calls whose launches are equal can share a process. */
export interface AgentLaunch {
  command: string
  env?: Record<string, string>
  /** Files to put in an empty folder, in which the program then starts and has its sessions. It never sees the project. */
  files?: Record<string, string>
}

/** What is known of one ACP agent beyond the protocol, which leaves an agent free to act without asking. */
export interface Profile {
  /** The name that it must give in `initialize`. */
  name?: string
  /** Its own environment variables, such as its key. */
  variables: string[]
  launch(tools: Toolbox): AgentLaunch
  /** Why the policy would not hold, if it would not. */
  enforcementGap(): string | undefined
  /** The failure behind an update that says that the agent is about to retry by itself. It may do so once for an empty answer, unless it `wasAskedAgain` for one. */
  retrying?(update: SessionUpdate, wasAskedAgain: boolean): AgentError | undefined
  /** It sends one `usage_update` for each request to its model, and counts tokens for each prompt, not for the session. */
  countsEachTurn?: boolean
  /** It takes names of models that it does not list. */
  takesAnyModel?: boolean
  /** What its provider takes. Without them it gets a PDF as text. */
  mediaLimits?: MediaLimits
  /** Its one tool of its own is a search of the web. */
  onlySearchesWeb?: boolean
}

export function unknownAgent(command: string): Profile {
  return {
    variables: [],
    launch: () => ({ command }),
    enforcementGap: () =>
      "Cordon answers this agent's permission requests and file calls by the policy, but the protocol does not make an agent ask, nor keep it from obeying the project's own settings.",
  }
}
