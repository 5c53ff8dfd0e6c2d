import { printableLine } from '../common/text.js'
import type { RerunReason, TryStatus } from '../contract/events.js'
import type { AgentStatus } from '../run/run-state.js'
import { type AgentStory, modelOf, type ToolCall, type TryStory } from './run-story.js'

const WHY_AGAIN: Record<RerunReason, string> = {
  new: 'it is new',
  changed: 'it changed',
  failed: 'it failed last time',
  unfinished: 'it had not finished',
  asked: 'the operator asked for it',
  'input-changed': 'an input changed',
  unchecked: 'its inputs cannot be checked',
  'after-rerun': 'it follows a call that ran again',
}

const VERDICTS: Partial<Record<TryStatus, string>> = {
  ok: 'answered',
  invalid: 'answer did not fit the schema',
  aborted: 'cut short',
}

/** How an agent was called and where its result came from, in short phrases that are safe to show. */
export function agentFacts(agent: AgentStory): string[] {
  const { call, finished } = agent
  const model = modelOf(agent)
  const facts = [
    model && `model ${model}`,
    call.effort && `effort ${call.effort}`,
    call.agentType && `type ${call.agentType}`,
    call.isolation && 'in a worktree',
    call.tools.length > 0 ? `tools ${call.tools.join(', ')}` : !call.limitedTools && 'no tools',
    call.limitedTools && `in part ${call.limitedTools.join(', ')}`,
    finished?.reused &&
      `saved result from ${finished.reused.runId ? `run ${finished.reused.runId}` : `attempt ${finished.reused.attempt}`}`,
    call.rerun && `not reused, as ${WHY_AGAIN[call.rerun.reason]}`,
  ]
  return facts.flatMap((fact) => (fact ? [printableLine(fact)] : []))
}

export function tryVerdict({ ended }: TryStory): string {
  return ended ? (VERDICTS[ended.status] ?? ended.status) : 'no answer yet'
}

export function toolCallLine({ tool, detail, denied }: ToolCall): string {
  return printableLine(`${denied ? 'Denied: ' : ''}${tool} ${detail ?? ''}`, 400)
}

/** Each status has a shape of its own, so that none is told by colour alone. */
export const STATUS_MARKS: Record<AgentStatus, string> = {
  queued: '○',
  running: '●',
  done: '✓',
  reused: '↺',
  failed: '✗',
  unfinished: '–',
}
