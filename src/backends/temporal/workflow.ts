// This file runs in Temporal's workflow sandbox, and is built apart from the rest.
import { proxyActivities } from '@temporalio/workflow'

const { cordonAgent } = proxyActivities<{ cordonAgent(request: Uint8Array): Promise<Uint8Array> }>({
  // A machine that vanishes leaves one poll open, which can swallow the first retry. Twice this, with both pauses
  // before a retry, is still under 15 seconds.
  heartbeatTimeout: '6 seconds',
  // What an agent does wrong is a result, which the run judges. Temporal retries only when a worker is lost.
  retry: { initialInterval: '100 milliseconds', backoffCoefficient: 1, maximumAttempts: 10 },
  // Ends work whose run was killed and never resumed.
  scheduleToCloseTimeout: '24 hours',
})

/** One try of one agent. The workflow gives it a name, under which its result waits to be collected. */
export function cordonTry(request: Uint8Array): Promise<Uint8Array> {
  return cordonAgent(request)
}
