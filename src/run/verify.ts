import { existsSync } from 'node:fs'
import { digestOf, sealOf } from '../common/digest.js'
import { clip } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { AgentFinished, AgentQueued, RunEvent, RunStarted } from '../contract/events.js'
import { readStructured } from '../host-bindings/structured-answer.js'
import type { EventOf, PastAttempt, SavedCall } from '../journal/calls.js'
import { nothingRecorded, readAttempts, readScript } from '../journal/read.js'
import { Replay } from '../journal/replay.js'
import type { Matcher } from '../journal/reuse.js'
import { LATER_TOOLS } from './call-key.js'
import { absentBackend, dryRun } from './dry-run.js'
import { prepare } from './plan.js'
import type { Ending } from './script-reports.js'
import { resolveSettings } from './settings.js'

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

/** What a check needs of an attempt, beyond its calls and their results. */
class Evidence {
  /** By `agentId`. */
  readonly callDigests: string[] = []
  /** By `agentId`: the text of its last try, if that was accepted. */
  readonly answers: (string | undefined)[] = []
  ended: EventOf<'run-ended'> | undefined

  constructor(private readonly started: RunStarted) {}

  apply(event: RunEvent): void {
    if (event.type === 'agent-queued') this.callDigests.push(callDigest(event, this.started))
    else if (event.type === 'try-ended') this.answers[event.agentId] = event.status === 'ok' ? event.text : undefined
    else if (event.type === 'run-ended') this.ended = event
  }
}

/** Faults that a script meets again on the same results, on any machine. */
const SCRIPTS_OWN = new Set(['script-error', 'never-settles', 'agent-limit'])

/** Throws as `readAttempts` and `readScript` do, or `stopped`. */
export async function verifyRun(runDir: string, signal?: AbortSignal): Promise<AttemptCheck[]> {
  const checks: AttemptCheck[] = []
  const results = new Map<string, string>()
  let evidence!: Evidence
  const beside = (started: RunStarted): Evidence => {
    evidence = new Evidence(started)
    return evidence
  }
  for await (const record of readAttempts(runDir, { beside })) {
    const { attempt, script, rehearsal } = record.started
    const endingChecked = record.completed || SCRIPTS_OWN.has(evidence.ended?.error?.code ?? '')
    const mismatch =
      (await unfoundedResult(record, evidence, results)) ??
      (await replay(runDir, record, evidence, endingChecked, signal))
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
  record: PastAttempt,
  { callDigests, ended }: Evidence,
  toTheEnd: boolean,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { started, calls } = record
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
  if (signal?.aborted) throw cordonError('stopped', 'The check was stopped.')
  if (mismatch) return mismatch
  if (made < calls.length) return `The journal has a call #${made} that the script does not make: it ${told(ending)}`
  if (!toTheEnd || !ended || (ending && endingDigest(ending) === endingDigest(ended))) return undefined
  return `The ending differs. In the journal the script ${told(ended)} In the replay it ${told(ending)}`
}

const digest = (value: unknown): string => digestOf(JSON.stringify(value))

/** Of all that the script decides about a call, and of when it made it. */
function callDigest(call: AgentQueued, { children, ownPhases }: RunStarted): string {
  const { key, seen, prompt, schema, label, model, effort, agentType, isolation } = call
  // An older run lacks the tools that came after it. Where the script decides on one, the key shows it.
  const tools = call.tools.filter((tool) => !LATER_TOOLS.includes(tool))
  // Where children shared one phase, a replay puts their calls in others.
  const phase = ownPhases || Object.keys(children).length === 0 ? call.phase : undefined
  return digest([key, seen, prompt, schema, label, phase, model, effort, agentType, isolation, tools])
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

/**
 * A replay trusts the recorded results, so each is held to where the journal says that it came from. Gives the first
 * that is neither its agent's answer nor an earlier attempt's. `earlier` gains this attempt's.
 */
async function unfoundedResult(
  { started, calls }: PastAttempt,
  { answers }: Evidence,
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
function noteRecovered(record: PastAttempt, earlier: Map<string, string>): void {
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
