// A replay trusts the recorded results. This holds each one to where the journal says that it came from.
import type { AgentFinished } from '../contract/events.js'
import { readStructured } from '../host-bindings/structured-answer.js'
import { type AttemptRecord, digest } from '../journal/attempt-record.js'

/** The first result that is neither its agent's answer nor an earlier attempt's. `earlier` gains this attempt's. */
export async function unfoundedResult(
  { started, calls, answers }: AttemptRecord,
  earlier: Map<string, string>,
): Promise<string | undefined> {
  let fault: string | undefined
  for (const { agentId, key, finished } of calls) {
    if (!finished) continue
    const { value, failure, reused } = finished
    const result = digest([key, value, failure?.cause])
    if (reused && earlier.get(`${reused.attempt} ${reused.agentId}`) !== result)
      fault ??= `The saved result of call #${agentId} is not the one that attempt ${reused.attempt} recorded.`
    if (!reused && !(await follows(finished, answers[agentId])))
      fault ??= `The result of call #${agentId} is not the answer that its agent gave.`
    earlier.set(`${started.attempt} ${agentId}`, result)
  }
  return fault
}

async function follows({ value, failure }: AgentFinished, answer: string | undefined): Promise<boolean> {
  if (failure) return value === null
  if (answer === undefined) return false
  if (answer === value) return true
  const json = JSON.stringify(value)
  const read = await readStructured(answer, async (candidate) => (candidate === json ? {} : { problem: 'differs' }))
  return read !== undefined && 'value' in read
}
