// One attempt at a run, from its options to its ending: take the run, check, approve, start the sandbox, conduct.
import { mkdirSync } from 'node:fs'
import { resolve } from 'node:path'
import { unlessAborted } from '../common/abort.js'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { gitHead } from '../git/git.js'
import { removeCheckpoints } from '../journal/checkpoints.js'
import { existingRunDir, PRIVATE_FOLDER } from '../journal/folder.js'
import { type History, readHistory, setAside } from '../journal/history.js'
import { lockRun } from '../journal/lock.js'
import { JournalWriter, writeFault } from '../journal/write.js'
import type { SandboxProcess } from '../sandbox/sandbox-process.js'
import { dismissSpare, prestartSandbox, type SandboxNeeds, takeSandbox } from '../sandbox/spare.js'
import { ToolState } from '../tools/state.js'
import { preflight, requireLayers, seekApproval } from './admission.js'
import { Capacity } from './capacity.js'
import { Conductor } from './conductor.js'
import type { RunContext } from './context.js'
import { Gate } from './gate.js'
import { recordOpening } from './opening.js'
import type { RunOptions } from './options.js'
import { Permissions } from './permissions.js'
import { prepare, RefusedScript } from './plan.js'
import { Recorder } from './recorder.js'
import { startsServers } from './restrictions.js'
import { loadReuser } from './reuser.js'
import { type Ending, failure, OPERATOR_STOP, outOfTime } from './script-reports.js'
import { checkOptions, resolveSettings } from './settings.js'
import { Stagger } from './stagger.js'
import { keepSummary } from './stored-run.js'

const DEFAULT_STAGGER_MS = 5000

export class Attempt {
  readonly recorder = new Recorder()
  /** Set while the script runs. */
  live: { conductor: Conductor; gate: Gate } | undefined
  private paused = false
  private readonly stopper = new AbortController()
  private journalFault: Ending | undefined
  private unlock: (() => void) | undefined
  private sandbox: SandboxProcess | undefined
  private needs: SandboxNeeds | undefined
  private tools: ToolState | undefined

  constructor(
    private readonly runId: string,
    private readonly source: string,
    private readonly options: RunOptions,
  ) {}

  private get stopped(): boolean {
    return this.stopper.signal.aborted
  }

  stop(): void {
    this.stopper.abort()
    this.live?.conductor.end(OPERATOR_STOP)
  }

  setPaused(paused: boolean): void {
    if (this.paused === paused) return
    this.paused = paused
    if (!this.live) return
    this.recorder.emit({ type: paused ? 'paused' : 'unpaused' })
    this.live.gate.setPaused(paused)
    this.live.conductor.advanceSoon()
  }

  /** Never rejects. */
  async run(): Promise<Outcome> {
    const { recorder } = this
    const stop = (): void => this.stop()
    const signal = this.options?.signal instanceof AbortSignal ? this.options.signal : undefined
    signal?.addEventListener('abort', stop)
    if (signal?.aborted) stop()
    const ending = await this.conduct().catch(refusal)
    this.live = undefined
    signal?.removeEventListener('abort', stop)
    this.sandbox?.close()
    recorder.journal?.write()
    recorder.emit({ type: 'run-ended', ...(this.journalFault ?? ending) })
    // An idle sandbox leaves by itself. One that had to be killed may hold much memory, and is waited for.
    const killed = this.sandbox?.alive === false ? this.sandbox.gone : undefined
    const [whole] = await Promise.all([recorder.journal?.close(), killed, this.tools?.close()])
    if (recorder.journal && ending.status === 'completed') removeCheckpoints(recorder.journal.runDir)
    if (whole && recorder.journal) keepSummary(recorder.journal.runDir, recorder.state)
    // The ending stands, but whoever counts on the record must hear that its last lines were lost.
    const lateFault = this.journalFault?.error
    if (lateFault && lateFault !== recorder.state.ended?.error) recorder.state.warnings.push(lateFault.message)
    this.unlock?.()
    // A process that is about to exit never gets as far as the timer.
    const { needs } = this
    if (this.options?.sandbox?.spare === false) dismissSpare()
    else if (needs) setTimeout(() => prestartSandbox(needs), 0).unref()
    return recorder.state.outcome(this.runId)
  }

  private async conduct(): Promise<Ending> {
    const { options, recorder, runId } = this
    checkOptions(options)
    const storedDir =
      options.resume === undefined ? undefined : existingRunDir(options.runsDir as string, options.resume)
    if (storedDir) this.lock(storedDir)
    const history = storedDir ? await readHistory(storedDir, options.backend.traits?.rehearsal ?? false) : undefined
    if (history) setAside(history, options.rerun ?? [])
    const stored = storedDir && history ? { runDir: storedDir, started: history.latest.started } : undefined
    const given = resolveSettings(options, stored?.started)
    const needs = { node: options.sandbox?.node, cwd: given.cwd, memoryMb: given.limits.memoryMb }
    // It starts while the script is checked. If the run is refused, the next one takes it.
    prestartSandbox({ ...needs })
    const checked = await this.unlessStopped(() =>
      Promise.all([prepare(this.source, options, given, stored), gitHead(given.cwd)]),
    )
    if (!checked) return OPERATOR_STOP
    const [prepared, head] = checked
    // A lock may have narrowed them.
    const { settings } = prepared
    needs.memoryMb = settings.limits.memoryMb
    await this.unlessStopped(() => preflight(options, prepared.plan))
    await this.unlessStopped(() => seekApproval(options, prepared.plan))
    if (this.stopped) return OPERATOR_STOP
    this.sandbox = await this.unlessStopped(() => takeSandbox(needs, this.stopper.signal))
    if (!this.sandbox) return OPERATOR_STOP
    this.needs = needs
    requireLayers(options, this.sandbox.layers)
    if (this.stopped) return OPERATOR_STOP

    const runDir = options.runsDir === undefined ? undefined : (storedDir ?? resolve(options.runsDir, runId))
    const tools = new ToolState(prepared.inherited, options.ceiling, runDir)
    this.tools = tools
    if (settings.policy.mcp && startsServers(options.backend.traits))
      await this.unlessStopped(() => tools.mcp.tools(settings.policy, settings.cwd))
    const reuserFor = await loadReuser(options, history)
    if (this.stopped) return OPERATOR_STOP

    if (runDir !== undefined) this.openJournal(runDir, history)
    const gate = new Gate(settings.limits, recorder)
    const attempt = (stored?.started.attempt ?? 0) + 1
    const capacity = new Capacity(options.backend, settings.limits.concurrency, gate, recorder)
    const run: RunContext = {
      runId,
      attempt,
      head,
      options,
      settings,
      recorder,
      gate,
      capacity,
      startRules: prepared.startRules,
      stagger: staggerFor(options),
      tools,
      permissions: new Permissions(options, recorder, tools),
    }
    recordOpening(run, prepared, this.sandbox.layers, history)
    recorder.journal?.write()
    if (this.journalFault) return this.journalFault
    if (this.paused) recorder.emit({ type: 'paused' })
    gate.setPaused(this.paused)
    const reuser = reuserFor(run, prepared.plan)
    this.live = { gate, conductor: new Conductor(run, prepared, this.sandbox, reuser) }
    return this.withinLimits(this.live.conductor, gate, settings.limits.timeoutMs)
  }

  private async withinLimits(conductor: Conductor, gate: Gate, timeoutMs: number | undefined): Promise<Ending> {
    const timer = timeoutMs && setTimeout(() => conductor.end(outOfTime(timeoutMs)), timeoutMs)
    const ending = await conductor.ending
    clearTimeout(timer)
    const refusing = ending.status !== 'stopped' && gate.rejections.verdict(this.recorder.state.counts.reused > 0)
    if (refusing) return { ...ending, status: 'stopped', error: refusing }
    // Whoever set a cap must hear that it was reached, even by the last turn. The result is not thrown away for that.
    if (ending.status !== 'completed' || !gate.capped) return ending
    const { code, message } = gate.capped
    const error = {
      code,
      message: `${message} The script had finished, so a resume gives its result from saved answers.`,
    }
    return { ...ending, status: 'stopped', error }
  }

  /** A hook may wait on a person, and a stop does not wait for that. */
  private unlessStopped<Value>(wait: () => Promise<Value>): Promise<Value | undefined> {
    return unlessAborted(this.stopper.signal, wait)
  }

  private lock(runDir: string): void {
    try {
      mkdirSync(runDir, { recursive: true, mode: PRIVATE_FOLDER })
      this.unlock ??= lockRun(runDir)
    } catch (cause) {
      throw writeFault(runDir, cause)
    }
  }

  private openJournal(runDir: string, history: History | undefined): void {
    this.lock(runDir)
    try {
      this.recorder.journal = new JournalWriter(runDir, history, ({ code, message }) => {
        this.journalFault = failure({ code, message })
        this.live?.conductor.end(this.journalFault)
      })
    } catch (cause) {
      throw writeFault(runDir, cause)
    }
  }
}

function staggerFor({ backend, promptCache }: RunOptions): Stagger | undefined {
  const waitMs = promptCache?.staggerMs ?? DEFAULT_STAGGER_MS
  return backend.traits?.promptCache && waitMs > 0 ? new Stagger(waitMs, promptCache?.ttl ?? '5m') : undefined
}

function refusal(thrown: unknown): Ending {
  const code = thrown instanceof CordonError ? thrown.code : 'unexpected-error'
  const refused = { status: 'refused', result: null, error: { code, message: messageOf(thrown) } } as const
  if (!(thrown instanceof RefusedScript)) return refused
  const { file, line, column } = thrown.first
  return { ...refused, error: { ...refused.error, file, line, column }, diagnostics: thrown.diagnostics }
}
