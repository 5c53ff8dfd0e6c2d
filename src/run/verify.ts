// Replays each attempt of a run on its recorded results, and holds the journal to what the script then does.
import { existsSync } from 'node:fs'
import { clip } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { RunEvent } from '../contract/events.js'
import { AttemptRecord, callDigest, digest } from '../journal/attempt-record.js'
import type { SavedCall } from '../journal/calls.js'
import { nothingRecorded } from '../journal/history.js'
import { readAttempts, readScript } from '../journal/read.js'
import { Replay } from '../journal/replay.js'
import type { Matcher } from '../journal/reuse.js'
import { absentBackend, dryRun } from './dry-run.js'
import { prepare } from './plan.js'
import type { Ending } from './script-reports.js'
import { resolveSettings } from './settings.js'
import { noteRecovered, unfoundedResult } from './verify-results.js'

/** What the replay of one attempt found. */
export interface AttemptCheck {
  attempt: number
  /** Of its script. */
  sha256: string
  rehearsal: boolean
  calls: number
  /** False when something other than the script ended the attempt, or nothing has. */
  endingChecked: boolean
  /** The first thing in the journal that the replay does not bear out. */
  mismatch?: string
  /** The other runs that paid for some of its results. */
  drawsOn?: string[]
}

/** Faults that a script meets again on the same results, on any machine. */
const SCRIPTS_OWN = new Set(['script-error', 'never-settles', 'agent-limit'])

/** Throws as `readAttempts` and `readScript` do, or `stopped`. */
export async function verifyRun(runDir: string, signal?: AbortSignal): Promise<AttemptCheck[]> {
  const checks: AttemptCheck[] = []
  const results = new Map<string, string>()
  for await (const record of readAttempts(runDir, (started) => new AttemptRecord(started))) {
    const { attempt, script, rehearsal } = record.started
    const endingChecked = record.completed || SCRIPTS_OWN.has(record.ended?.error?.code ?? '')
    const mismatch = (await unfoundedResult(record, results)) ?? (await replay(runDir, record, endingChecked, signal))
    noteRecovered(record, results)
    const drawsOn = [...new Set(record.calls.flatMap(({ finished }) => finished?.reused?.runId ?? []))]
    checks.push({
      attempt,
      sha256: script.sha256,
      rehearsal,
      calls: record.calls.length,
      endingChecked,
      mismatch,
      ...(drawsOn.length > 0 && { drawsOn }),
    })
  }
  if (checks.length === 0) throw nothingRecorded(runDir)
  return checks
}

async function replay(
  runDir: string,
  record: AttemptRecord,
  toTheEnd: boolean,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { started, calls, callDigests, ended } = record
  // An audit may be on another machine. The script cannot see its project, so any folder will do.
  const cwd = existsSync(started.cwd) ? started.cwd : process.cwd()
  const options = { backend: absentBackend(started.rehearsal), cwd, signal, findWorkflow: () => undefined }
  const source = await readScript(runDir, started.script.sha256)
  const prepared = await prepare(source, options, resolveSettings(options, started), { runDir, started })

  let made = 0
  let mismatch: string | undefined
  const inOrder: Matcher = {
    received() {},
    match(key) {
      const was = calls[made++]
      return was?.key === key && was.finished ? { saved: was as SavedCall } : { rerun: 'unfinished' }
    },
  }
  const onEvent = (event: RunEvent): void => {
    if (event.type !== 'agent-queued') return
    const was = callDigests[event.agentId]
    // An attempt that was cut short had not recorded the calls that its last results led to.
    if (was === undefined ? toTheEnd : was !== callDigest(event, started)) {
      const fault = was === undefined ? 'is not in the journal' : 'differs from the one in the journal'
      mismatch ??= `The script's call #${event.agentId} ${fault}. Its prompt begins: ${clip(event.prompt, 200)}`
    }
  }
  const ending = await dryRun({
    prepared,
    options,
    head: started.head,
    ignoresCwd: record.ignoredCwd,
    reuserFor: () => ({ replay: new Replay([record], () => inOrder) }),
    onEvent,
  })
  if (signal?.aborted) throw new CordonError('stopped', 'The check was stopped.')
  if (mismatch) return mismatch
  if (made < calls.length) return `The journal has a call #${made} that the script does not make: it ${told(ending)}`
  if (!toTheEnd || !ended || (ending && endingDigest(ending) === endingDigest(ended))) return undefined
  return `The ending differs. In the journal the script ${told(ended)} In the replay it ${told(ending)}`
}

/** A message is not compared: another Node.js may word the same fault in another way. */
function endingDigest({ status, result, error }: Ending): string {
  return digest([status, result, error?.code, error?.line])
}

function told(ending: Ending | undefined): string {
  if (!ending) return 'waits for an agent.'
  if (!ending.error) return `returns ${clip(JSON.stringify(ending.result), 200)}.`
  return `ends with ${ending.error.code} (${clip(ending.error.message, 200)}).`
}
