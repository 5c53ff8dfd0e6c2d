// What a resume would do with each call, from a dry run's verdicts and from the journal.
import type { RerunReason } from '../contract/events.js'
import type { Usage } from '../contract/usage.js'
import type { RecordedCall } from './calls.js'
import type { Replay } from './replay.js'
import { EqualCalls, type Verdict } from './reuse.js'

/** One call, in the preview of a resume. */
export interface PreviewedCall {
  /** Its number in the resume. For a `later` call, its number last time. */
  agentId: number
  label?: string
  /** How its prompt begins. */
  prompt: string
  /** Why it would run. Absent when its saved result would be used. */
  reason?: RerunReason
  /** Under `inputs`: what has changed, or why that cannot be told. */
  input?: string
  /** What it used last time. */
  usage: Usage
  /** Whether it has tools that change files. */
  canWrite: boolean
  /** Whether it works in a worktree, so that its edits reach the project only as a patch. */
  worktree: boolean
  /** Whether it once began with such tools in the project itself, and did not finish: some of its edits may be there. */
  halfDone: boolean
}

export interface Forecast {
  reused: PreviewedCall[]
  rerun: PreviewedCall[]
  /** Calls of last time that the script makes, if at all, only after a fresh result. */
  later: PreviewedCall[]
}

interface DryRunRecord {
  /** The calls that the dry run made. */
  calls: readonly RecordedCall[]
  /** As the dry run left it. */
  replay: Replay
  /** Whether the script stopped to wait for an agent. If it ended instead, no agent would start. */
  waits: boolean
}

export function forecast({ calls, replay, waits }: DryRunRecord, halfDone: ReadonlySet<string>): Forecast {
  const { verdicts, closest } = replay
  const past = closest?.calls ?? []
  const unclaimed = new Set(past)
  const claim = (was: RecordedCall | undefined): RecordedCall | undefined =>
    was && unclaimed.delete(was) ? was : undefined
  const describe = describer(halfDone)

  const equals = verdicts.map((verdict) => ('saved' in verdict ? verdict.saved : verdict.was))
  // A call that was matched in another attempt takes the place of its equal in this one.
  const elsewhere = equals.filter((was) => was && !claim(was))
  const spare = new EqualCalls([...unclaimed])
  for (const was of elsewhere) claim(was && spare.take(was.key))
  const previewed = calls.map((call, at) => {
    const verdict = verdicts[at] as Verdict
    if (equals[at]) return describe(call, equals[at], reasonOf(verdict))
    // A call with no equal is an edit of the one that stood in its place, unless that one has only moved.
    const edited = claim(past[at])
    return describe(call, edited, edited ? 'changed' : 'new')
  })
  const reused = previewed.filter(({ reason }) => reason === undefined)
  if (!waits) return { reused, rerun: [], later: [] }

  replay.received(undefined)
  const later = past
    .filter((was) => unclaimed.has(was))
    .map((was) =>
      describe(
        was,
        was,
        reasonOf(replay.match(was.agentId, was.key)) && (was.finished?.failure ? 'failed' : 'after-rerun'),
      ),
    )
  return { reused, rerun: previewed.filter(({ reason }) => reason !== undefined), later }
}

const reasonOf = (verdict: Verdict): RerunReason | undefined => ('rerun' in verdict ? verdict.rerun : undefined)

const describer =
  (halfDone: ReadonlySet<string>) =>
  (call: RecordedCall, was: RecordedCall | undefined, reason?: RerunReason): PreviewedCall => ({
    ...{ agentId: call.agentId, label: call.label, prompt: call.prompt, reason, usage: was?.usage ?? {} },
    canWrite: call.canWrite,
    worktree: call.isolation !== undefined,
    halfDone: reason !== undefined && [call, was].some((each) => each && halfDone.has(each.key)),
  })

interface InputsRecord extends Pick<DryRunRecord, 'calls' | 'waits'> {
  /** By `agentId`. A call that the script made as it ended has none. */
  findings: readonly { reason?: RerunReason; input?: string; was?: RecordedCall }[]
  /** The calls of the earlier attempt that the dry run was most like. */
  past: readonly RecordedCall[]
}

/** The same under `inputs`. Whether a later call is reused depends on the fresh results in its prompt. */
export function forecastByInputs(
  { calls, findings, past, waits }: InputsRecord,
  halfDone: ReadonlySet<string>,
): Forecast {
  const describe = describer(halfDone)
  const previewed = calls.flatMap((call) => {
    const finding = findings[call.agentId]
    return finding
      ? { ...describe(call, finding.was, finding.reason), ...(finding.input && { input: finding.input }) }
      : []
  })
  const reused = previewed.filter(({ reason }) => reason === undefined)
  if (!waits) return { reused, rerun: [], later: [] }
  const made = new EqualCalls(calls)
  const matched = new Set(findings.map(({ was }) => was))
  const later = past.filter((was) => !made.take(was.key) && !matched.has(was) && was.seen > 0)
  return {
    reused,
    rerun: previewed.filter(({ reason }) => reason !== undefined),
    later: later.map((was) => describe(was, was, 'after-rerun')),
  }
}
