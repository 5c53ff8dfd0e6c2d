import { createHash } from 'node:crypto'
import type { AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import { PastAttempt } from './calls.js'

export const digest = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('base64')

/** Of all that the script decides about a call, and of when it made it. */
export function callDigest(call: AgentQueued, { children, ownPhases }: RunStarted): string {
  const { key, seen, prompt, schema, label, model, effort, agentType, isolation, tools } = call
  // Where children shared one phase, a replay puts their calls in others.
  const phase = ownPhases || Object.keys(children).length === 0 ? call.phase : undefined
  return digest([key, seen, prompt, schema, label, phase, model, effort, agentType, isolation, tools])
}

/** An attempt, with what an audit needs beyond what a resume does. */
export class AttemptRecord extends PastAttempt {
  /** By `agentId`. */
  readonly callDigests: string[] = []
  /** By `agentId`: the text of its last try, if that was accepted. */
  readonly answers: (string | undefined)[] = []
  ended: Extract<RunEvent, { type: 'run-ended' }> | undefined

  override apply(event: RunEvent): void {
    super.apply(event)
    if (event.type === 'agent-queued') this.callDigests.push(callDigest(event, this.started))
    else if (event.type === 'try-ended') this.answers[event.agentId] = event.status === 'ok' ? event.text : undefined
    else if (event.type === 'run-ended') this.ended = event
  }
}
