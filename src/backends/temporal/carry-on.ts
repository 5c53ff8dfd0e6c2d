import { setTimeout as sleep } from 'node:timers/promises'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { CARRY_ON } from '../../run/conversation.js'
import { followUp } from '../shared/follow-up.js'
import { canCarryOn } from '../shared/passing-faults.js'

const LEAST_WAIT_MS = 500
const LONGEST_WAIT_MS = 60_000
const SIGN_OF_LIFE_MS = 250

/**
 * Does one try on a worker. A conversation cannot leave the worker, so the run could only start it over: after a passing
 * fault it goes on here, as long as a turn has been served since the last.
 */
export async function carryingOn(
  backend: Backend,
  request: AgentRequest,
  context: BackendContext,
  turnsServed: () => number,
): Promise<AgentReply> {
  let ask = async (): Promise<AgentReply> => backend(request, context)
  // A follow-up begins with a turn that is counted though the one before it was not served.
  for (let unearned = 0; ; unearned = turnsServed() + 1) {
    try {
      return await ask()
    } catch (error) {
      if (!canCarryOn(error) || turnsServed() <= unearned) throw error
      const { conversation, retryAfterMs = 0, usage = {} } = error
      if (conversation === undefined || error.kind === 'quota' || retryAfterMs > LONGEST_WAIT_MS) throw error
      const alive = setInterval(() => context.report({ type: 'waiting' }), SIGN_OF_LIFE_MS)
      const waitMs = Math.max(LEAST_WAIT_MS, retryAfterMs)
      await sleep(waitMs, undefined, { signal: context.signal }).finally(() => clearInterval(alive))
      ask = () => followUp(backend, { ...request, followUp: { conversation, message: CARRY_ON } }, context, usage)
    }
  }
}
