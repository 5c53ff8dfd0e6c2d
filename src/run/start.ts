import { randomBytes } from 'node:crypto'
import { cordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { Attempt } from './attempt.js'
import type { LockOptions, RunOptions, WorkflowRun } from './options.js'

/** Starts a script and returns at once. It never throws: whatever goes wrong, bad options included, is in the outcome. */
export function startWorkflow(source: string, options: RunOptions): WorkflowRun {
  const runId = typeof options?.resume === 'string' ? options.resume : randomBytes(6).toString('hex')
  const attempt = new Attempt(runId, source, options)
  if (typeof options?.onEvent === 'function') attempt.recorder.subscribe((event) => options.onEvent?.(event))
  return {
    runId,
    outcome: attempt.run(),
    subscribe: (listener) => attempt.recorder.subscribe(listener),
    pause: () => attempt.setPaused(true),
    unpause: () => attempt.setPaused(false),
    stop: () => attempt.stop(),
    stopAgent: (agentId) => attempt.live?.conductor.stopAgent(agentId) ?? false,
    restartAgent: (agentId) => attempt.live?.conductor.pool.restart(agentId) ?? false,
  }
}

/** Runs a script to its end. It never rejects: a refusal, a failure and a stop are each a `status` with an `error`. */
export function runWorkflow(source: string, options: RunOptions): Promise<Outcome> {
  return startWorkflow(source, options).outcome
}

/** The text of a lock for a script, to save and give as `locked`. Rejects with the `CordonError` that a run would be refused with. */
export async function lockWorkflow(source: string, options: LockOptions = {}): Promise<string> {
  const { lockOf, lockText, planForLock } = await import('./lock/make.js')
  const known = [
    'cwd',
    'filename',
    'policy',
    'phases',
    'limits',
    'agentTypes',
    'findWorkflow',
    'strict',
    'expectSha256',
  ]
  const [unknown] = Object.keys(options).filter((key) => !known.includes(key))
  if (unknown) throw cordonError('invalid-options', `options.${unknown} is nothing that a lock can hold.`)
  const plan = await planForLock(source, options)
  return lockText(lockOf(plan, options), plan.cwd)
}
