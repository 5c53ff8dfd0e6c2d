// A replay trusts the recorded results. This holds each one to where the journal says that it came from.

import { sealOf } from '../common/digest.js'
import type { AgentFinished } from '../contract/events.js'
import { readStructured } from '../host-bindings/structured-answer.js'
import { type AttemptRecord, digest } from '../journal/attempt-record.js'

/** The first result that is neither its agent's answer nor an earlier attempt's. `earlier` gains this attempt's. */
export async function unfoundedResult(
  { started, calls, answers }: AttemptRecord,
  earlier: Map<string, string>,
): Promise<string | undefined> {
  let fault: string | undefined
  for (const { agentId, key, finished, inputs } of calls) {
    if (!finished) continue
    const { value, reused } = finished
    const result = resultDigest(key, finished)
    const source = reused && earlier.get(`${reused.attempt} ${reused.agentId}`)
    // Under `inputs`, a call keeps its result through a change of policy, and so of key.
    const fits = started.reuse === 'inputs' ? source?.endsWith(result.slice(key.length)) : source === result
    if (reused?.runId !== undefined) {
      if (!inputs || sealOf(inputs, value) !== inputs.seal)
        fault ??= `The saved result of call #${agentId} is not the one that run ${reused.runId} sealed.`
    } else if (reused && !fits)
      fault ??= `The saved result of call #${agentId} is not the one that attempt ${reused.attempt} recorded.`
    if (!reused && !(await follows(finished, answers[agentId])))
      fault ??= `The result of call #${agentId} is not the answer that its agent gave.`
    earlier.set(`${started.attempt} ${agentId}`, result)
  }
  return fault
}

/** Adds the answers that a kill kept from the script, which a later attempt may use. */
export function noteRecovered(record: AttemptRecord, earlier: Map<string, string>): void {
  record.recoverAnswers()
  for (const { attempt, agentId, key, finished, recovered } of record.calls)
    if (recovered && finished) earlier.set(`${attempt} ${agentId}`, resultDigest(key, finished))
}

const resultDigest = (key: string, { value, failure }: AgentFinished): string =>
  `${key} ${digest([value, failure?.cause])}`

async function follows({ value, failure }: AgentFinished, answer: string | undefined): Promise<boolean> {
  if (failure) return value === null
  if (answer === undefined) return false
  if (answer === value) return true
  const json = JSON.stringify(value)
  const read = await readStructured(answer, async (candidate) => (candidate === json ? {} : { problem: 'differs' }))
  return read !== undefined && 'value' in read
}
