// What a run or a resume would reuse and what it would pay for, found without writing anything or starting an agent.

import { addUsage } from '../common/usage.js'
import { cordonError } from '../contract/errors.js'
import type { ReuseRule, RunEvent } from '../contract/events.js'
import type { RunError, RunStatus } from '../contract/outcome.js'
import type { Usage } from '../contract/usage.js'
import { gitHead } from '../git/git.js'
import { PastAttempt } from '../journal/calls.js'
import { existingRunDir } from '../journal/folder.js'
import { type Forecast, forecast, forecastByInputs } from '../journal/forecast.js'
import { type History, readHistory, setAside } from '../journal/history.js'
import { readScript } from '../journal/read.js'
import { Replay } from '../journal/replay.js'
import { REUSE_RULES } from '../journal/reuse.js'
import type { RunContext } from './context.js'
import { absentBackend, dryRun } from './dry-run.js'
import type { RunOptions } from './options.js'
import { prepare } from './plan.js'
import { loadReuser, type Reuser } from './reuser.js'
import { checkOptions, resolveSettings, reuseRule } from './settings.js'

/** What a run would do. */
export interface RunPreview extends Forecast {
  reuse: ReuseRule
  /** How the script would end on saved results alone. Absent when it needs a fresh one, past which it cannot be seen. */
  ending?: { status: RunStatus; error?: RunError }
  /** The `rerun` calls and the `later` ones that would run, and what they used last time. An estimate, unless `ending` is set. */
  expected: { agents: number; usage: Usage }
  /** How many results `inputs` would reuse, and how many agents it would run. Set only when that is cheaper. */
  withInputs?: { reused: number; agents: number }
  /** What has changed since last time. */
  warnings: string[]
}

/** What a resume would do. */
export interface ResumePreview extends RunPreview {
  runId: string
  /** `expected.agents` under these two rules. Set only when `independent` would run fewer. */
  rules?: Record<'prefix' | 'independent', number>
}

/** The options of the resume. It calls no back end, and needs one only under `inputs`. */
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
  setAside(history, given.rerun ?? [])
  const { started } = history.latest
  const reuse = reuseRule(given, started)
  if (reuse === 'inputs' && !given.backend)
    throw cordonError('invalid-options', "A preview under reuse 'inputs' needs options.backend, to know its models.")
  const backend = absentBackend(rehearsal ?? started.rehearsal, given.backend?.traits)
  const options = { ...given, rehearsal: undefined, backend }
  const script = source ?? (await readScript(runDir, started.script.sha256))
  const under = await previewer(script, options, { runDir, history })

  const preview = { runId: given.resume, ...(await under(reuse)) }
  // Until a call has failed or changed, `prefix` reuses all that there is.
  const rulesDiffer = history.sources.length > 0 && preview.rerun.some(({ reason }) => reason !== 'unfinished')
  if (reuse === 'inputs' || (reuse === 'prefix' && !rulesDiffer)) return withOffer(preview, under, options)
  const other = await under(reuse === 'prefix' ? 'independent' : 'prefix')
  const [prefix, independent] = reuse === 'prefix' ? [preview, other] : [other, preview]
  const rules = { prefix: prefix.expected.agents, independent: independent.expected.agents }
  return withOffer(rules.independent < rules.prefix ? { ...preview, rules } : preview, under, options)
}

/** The same for a new run, which reuses something only under `reuse: 'inputs'`. It calls no back end. */
export async function previewRun(source: string, given: RunOptions): Promise<RunPreview> {
  checkOptions(given)
  if (given.resume !== undefined) throw cordonError('invalid-options', 'With options.resume, use previewResume.')
  const { traits } = given.backend
  const options = { ...given, backend: absentBackend(traits?.rehearsal ?? false, traits) }
  const under = await previewer(source, options)
  return withOffer(await under(reuseRule(given)), under, options)
}

type Previewer = (reuse: ReuseRule) => Promise<RunPreview>

async function withOffer<Preview extends RunPreview>(
  preview: Preview & Pick<ResumePreview, 'rules'>,
  under: Previewer,
  { backend, runsDir }: RunOptions,
): Promise<Preview> {
  if (preview.reuse === 'inputs' || preview.rerun.length === 0 || !backend.traits?.describe || !runsDir) return preview
  const { reused, expected } = await under('inputs')
  const isCheaper =
    'runId' in preview ? expected.agents < (preview.rules?.independent ?? preview.expected.agents) : reused.length > 0
  return isCheaper ? { ...preview, withInputs: { reused: reused.length, agents: expected.agents } } : preview
}

async function previewer(
  script: string,
  given: RunOptions,
  stored?: { runDir: string; history: History },
): Promise<Previewer> {
  const history = stored?.history
  const started = history?.latest.started
  const settings = resolveSettings(given, started)
  const [prepared, head] = await Promise.all([
    prepare(script, given, settings, stored && started && { runDir: stored.runDir, started }),
    gitHead(settings.cwd),
  ])
  return async (reuse) => {
    const options = { ...given, reuse }
    const makeReuser = await loadReuser(options, history)
    let reuser: Reuser = {}
    const reuserFor = (run: RunContext): Reuser => {
      reuser = makeReuser(run, prepared.plan)
      if (!reuser.inputs) reuser.replay ??= new Replay([], REUSE_RULES.prefix)
      return reuser
    }
    let log: PastAttempt | undefined
    const warnings: string[] = []
    const onEvent = (event: RunEvent): void => {
      if (event.type === 'run-started') log = new PastAttempt(event)
      else if (event.type !== 'warning') log?.apply(event)
      // Which flag meets a need depends on the back end, and the run itself will say.
      else if (event.code !== 'unmet-need') warnings.push(event.message)
    }
    const ended = await dryRun({ prepared, options, head, reuserFor, history, onEvent })
    if (options.signal?.aborted) throw cordonError('stopped', 'Stopped before anything ran.')

    const { replay, inputs } = reuser
    const seen = { calls: log?.calls ?? [], waits: !ended }
    const halfDone = history?.halfDone ?? new Set<string>()
    const calls = inputs
      ? forecastByInputs({ ...seen, findings: inputs.findings, past: inputs.search.closest?.calls ?? [] }, halfDone)
      : forecast({ ...seen, replay: replay as Replay }, halfDone)
    const paidFor = [...calls.rerun, ...calls.later.filter(({ reason }) => reason !== undefined)]
    const usage = paidFor.reduce((sum, call) => addUsage(sum, call.usage), {})
    const ending = ended && { status: ended.status, error: ended.error }
    return { reuse, ending, expected: { agents: paidFor.length, usage }, ...calls, warnings }
  }
}
