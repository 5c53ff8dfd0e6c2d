import { factsOf } from '../backends/catalog.js'
import type { BackendConfig } from '../backends/config.js'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import type { Policy } from '../contract/policy.js'
import type { ScriptSource } from '../contract/script.js'
import { type Approved, optionsForApproved } from '../operator/approval.js'
import { EXIT, exitStatusOf, outcomeOfFault, printForProgram, withStopSignal } from '../operator/exit.js'
import { ensureRuntime } from '../operator/first-use.js'
import { columnsOf, print, printJson, tell, warn } from '../operator/output.js'
import type { DriveFlags } from '../operator/run-flags.js'
import { loadRunOptions, type RunSetup } from '../operator/run-setup.js'
import { POLICY_KEYS } from '../policy/keys.js'
import type { RunOptions } from '../run/options.js'
import { renderSummary } from '../views/text/summary.js'
import type { Revision } from './approve.js'
import { runInForeground } from './foreground.js'

interface DriveHooks {
  /** What Tab does at approval. */
  revision?: Revision
  /** In place of the usual approval, `--yes` included. */
  approve?(options: RunOptions): Promise<Approved>
}

const backendsOf = ({ name, routes }: BackendConfig): Set<string> =>
  new Set([name, ...Object.values(routes ?? {}).map((route) => (typeof route === 'string' ? route : route.backend))])

/** Whether there is anything to narrow. */
function grantsMore(policy: Partial<Policy> = {}): boolean {
  const values = POLICY_KEYS.filter(({ effect }) => effect === 'grants').map(({ key }) => policy[key])
  return values.some((value) => (Array.isArray(value) ? value.length > 0 : value && value !== 'read'))
}

/** Takes a script through approval and its run, prints the result and sets the exit status. */
export async function driveRun(
  script: ScriptSource,
  setup: RunSetup,
  flags: DriveFlags,
  { revision, approve }: DriveHooks = {},
): Promise<void> {
  for (const notice of setup.notices) warn(notice)
  for (const name of flags.failOnDenied ? backendsOf(setup.backend) : []) {
    const { unseenDenials } = factsOf(name)
    if (unseenDenials && !(name === 'host' && setup.backend.lendTools))
      warn(`--fail-on-denied cannot see ${unseenDenials}.`)
  }
  if (flags.background && (flags.failOnDenied || flags.failOnNull))
    warn('--fail-on-denied and --fail-on-null have no effect beside --background. Give them to `cordon wait`.')
  if (/agentType|workflow\s*\(/.test(script.source)) for (const problem of setup.agentTypeProblems) warn(problem)
  const outcome = await withStopSignal(async (signal) => {
    const sandbox = { ...setup.options.sandbox, spare: false }
    const stream = flags.events ? new (await import('./event-stream.js')).EventStream() : undefined
    const options = { ...(await loadRunOptions(setup, script.filename, stream?.host)), sandbox, signal }
    const runHere = stream?.run ?? runInForeground
    const start = async (approved: Approved): Promise<Outcome | undefined> =>
      flags.background
        ? (await import('./live/background.js')).startInBackground({ approved, setup }, flags, signal)
        : runHere(approved.script.source, optionsForApproved(approved, options), setup)
    try {
      await ensureRuntime(setup.options.cwd, signal, script)
      if (approve) return await start(await approve(options))
      if (flags.yes || options.locked || options.backend.traits?.rehearsal) return await start({ script })
      const { approveRun } = await import('./approve.js')
      return await start(await approveRun(script, options, setup, revision))
    } catch (error) {
      if (error instanceof CordonError) return outcomeOfFault(error)
      throw error
    } finally {
      await options.backend.traits?.close?.()
    }
  })
  if (!outcome) return
  await concludeRun(outcome, flags)
  if (outcome.status === 'completed' && !outcome.rehearsal && grantsMore(setup.options.policy)) {
    // The run is over and its result is out, so a fault here must not change how it ends.
    await (await import('./after-run.js')).tellNarrowest(outcome.runId).catch((error) => warn(messageOf(error)))
  }
  const wantsMore =
    outcome.denials.some(({ flag }) => flag) || /^(agent|token|cost)-limit$/.test(outcome.error?.code ?? '')
  if (wantsMore && (setup.options.locked || setup.earlier?.lock))
    tell('No flag widens a lock. To allow more, change the lock, and name it with --locked.')
  // A resume that is given no args has the stored ones.
  const hasArgs = setup.options.args !== undefined || setup.options.resume !== undefined
  if (!hasArgs && failedOnArgs(script, outcome))
    tell('That line reads `args`, and the run was given none. Pass them with --args.')
}

/** The likeliest slip with somebody else's script, which otherwise reads as a bug in it. */
function failedOnArgs({ source, filename }: ScriptSource, { error }: Outcome): boolean {
  if (error?.code !== 'script-error' || error.file !== filename || !error.line) return false
  return /\bargs\b/.test(source.split(/\r\n?|\n/)[error.line - 1] ?? '')
}

/** Tells how a run ended, prints its result or its outcome, and sets the exit status. */
export async function concludeRun(outcome: Outcome, flags: DriveFlags): Promise<void> {
  const { json, events, failOnNull, failOnDenied } = flags
  const { status, result, agents, dropped } = outcome
  for (const line of renderSummary(outcome)) tell(line)
  const columns = columnsOf(process.stdout)
  if (json || events) printForProgram(outcome, { json, events })
  else if (status === 'completed' && columns)
    print((await import('../views/text/result.js')).renderResult(result, columns, outcome.rehearsal))
  else if (status === 'completed') printJson(result)
  const lostSome = status === 'completed' && agents.failed + dropped.thunks + dropped.items > 0
  const wasDenied =
    failOnDenied && status === 'completed' && (await (await import('./after-run.js')).tellDenials(outcome.runId))
  process.exitCode = wasDenied || (failOnNull && lostSome) ? EXIT.failed : exitStatusOf(outcome)
  if (agents.failed > 0 && !outcome.rehearsal) await (await import('./after-run.js')).tellCheaperRule(outcome)
  if (agents.live > 0 && outcome.backend?.split('+').some((name) => factsOf(name).describesCalls))
    await (await import('./offer-inputs.js')).offerInputs(outcome)
}
