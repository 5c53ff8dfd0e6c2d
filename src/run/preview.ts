// What a resume would reuse and what it would pay for, found without writing anything or starting an agent.
import { CordonError } from '../contract/errors.js'
import type { ReuseRule, RunEvent } from '../contract/events.js'
import type { RunError, RunStatus } from '../contract/outcome.js'
import { addUsage, type Usage } from '../contract/usage.js'
import { PastAttempt } from '../journal/calls.js'
import { existingRunDir } from '../journal/folder.js'
import { type Forecast, forecast } from '../journal/forecast.js'
import { type History, readHistory } from '../journal/history.js'
import { readScript } from '../journal/read.js'
import { Replay } from '../journal/replay.js'
import { gitHead } from '../worktree/git.js'
import { absentBackend, type DryRun, dryRun } from './dry-run.js'
import type { RunOptions } from './options.js'
import { prepare } from './plan.js'
import { checkOptions, resolveSettings } from './settings.js'

/** What a resume would do. */
export interface ResumePreview extends Forecast {
  runId: string
  reuse: ReuseRule
  /** How the script would end on saved results alone. Absent when it needs a fresh one, past which it cannot be seen. */
  ending?: { status: RunStatus; error?: RunError }
  /** The `rerun` calls and the `later` ones that would run, and what they used last time. An estimate, unless `ending` is set. */
  expected: { agents: number; usage: Usage }
  /** `expected.agents` under each rule. Set only when `independent` would run fewer. */
  rules?: Record<ReuseRule, number>
  /** What has changed since last time. */
  warnings: string[]
}

/** The options of the resume. It needs no back end, and calls none. */
export interface PreviewOptions extends Partial<RunOptions> {
  runsDir: string
  resume: string
  /** Whether the resume would be a rehearsal. Default: whether `backend` is one, or without it whether the run was. */
  rehearsal?: boolean
}

/**
 * Previews `runWorkflow(source, options)`, or with no source a resume of the stored script. Rejects with an error whose
 * `code` is the one that the resume would be refused with, or `stopped` when the signal aborts.
 */
export async function previewResume(source: string | undefined, given: PreviewOptions): Promise<ResumePreview> {
  checkOptions({ ...given, backend: given?.backend ?? absentBackend(false), resume: given?.resume ?? '' })
  const runDir = existingRunDir(given.runsDir, given.resume)
  const rehearsal = given.rehearsal ?? (given.backend && (given.backend.traits?.rehearsal ?? false))
  const history = await readHistory(runDir, rehearsal)
  const { started } = history.latest
  const options = { ...given, rehearsal: undefined, backend: absentBackend(rehearsal ?? started.rehearsal) }
  const settings = resolveSettings(options, started)
  const script = source ?? (await readScript(runDir, started.script.sha256))
  const [prepared, head] = await Promise.all([
    prepare(script, options, settings, { runDir, started }),
    gitHead(settings.cwd),
  ])
  const under = (reuse: ReuseRule) => previewUnder(reuse, history, { prepared, options, head })

  const preview = { runId: given.resume, ...(await under(options.reuse ?? 'prefix')) }
  // Until a call has failed or changed, `prefix` reuses all that there is.
  const rulesDiffer = history.sources.length > 0 && preview.rerun.some(({ reason }) => reason !== 'unfinished')
  if (preview.reuse === 'prefix' && !rulesDiffer) return preview
  const other = await under(preview.reuse === 'prefix' ? 'independent' : 'prefix')
  const [prefix, independent] = preview.reuse === 'prefix' ? [preview, other] : [other, preview]
  const rules = { prefix: prefix.expected.agents, independent: independent.expected.agents }
  return rules.independent < rules.prefix ? { ...preview, rules } : preview
}

async function previewUnder(
  reuse: ReuseRule,
  history: History,
  setting: Pick<DryRun, 'prepared' | 'options' | 'head'>,
): Promise<Omit<ResumePreview, 'runId'>> {
  const replay = Replay.of(history, setting.prepared.plan, reuse)
  let log: PastAttempt | undefined
  const warnings: string[] = []
  const onEvent = (event: RunEvent): void => {
    if (event.type === 'run-started') log = new PastAttempt(event)
    else if (event.type !== 'warning') log?.apply(event)
    // Which flag meets a need depends on the back end, and the resume itself will say.
    else if (event.code !== 'unmet-need') warnings.push(event.message)
  }
  const ended = await dryRun({ ...setting, replay, history, onEvent })
  if (setting.options.signal?.aborted) throw new CordonError('stopped', 'Stopped before anything ran.')

  const calls = forecast({ calls: log?.calls ?? [], replay, waits: !ended }, history.halfDone)
  const paidFor = [...calls.rerun, ...calls.later.filter(({ reason }) => reason !== undefined)]
  const usage = paidFor.reduce((sum, call) => addUsage(sum, call.usage), {})
  const ending = ended && { status: ended.status, error: ended.error }
  return { reuse, ending, expected: { agents: paidFor.length, usage }, ...calls, warnings }
}
