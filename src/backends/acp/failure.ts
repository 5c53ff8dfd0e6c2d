import type { RequestError, StopReason } from '@agentclientprotocol/sdk/unstable'
import { printableLine } from '../../common/text.js'
import { AgentError } from '../../contract/errors.js'
import { httpError } from '../shared/http-errors.js'

const AUTH_REQUIRED = -32000

/** An agent's error, with a kind. Some give the provider's HTTP status as the code, and others only its words. */
export function describeAgentFailure({ code, message, data }: RequestError): AgentError {
  if (code === AUTH_REQUIRED) {
    return new AgentError(
      'auth',
      `The agent is not logged in (${printableLine(message)}). Log in with its own command, or name its key's variable in "agentEnv".`,
    )
  }
  const body = data === undefined ? message : `${message} ${JSON.stringify(data)}`
  return httpError({ status: code >= 400 && code < 600 ? code : undefined, body })
}

/** Why a turn that ended for this reason gave no answer. */
export function describeStop(reason: StopReason, text: string): AgentError | undefined {
  if (reason === 'end_turn') return undefined
  if (reason === 'refusal') return new AgentError('refusal', text || 'The model refused to answer.')
  if (reason === 'max_turn_requests') return new AgentError('turn-limit', 'The agent reached its limit on turns.')
  if (reason === 'max_tokens')
    return new AgentError('failed', "The reply was cut off at the model's limit on output or context.")
  return new AgentError('failed', `The agent ended its turn as "${printableLine(reason)}".`)
}
