import type { Server } from '@modelcontextprotocol/server'
import type { WorkflowToolInput } from '../authoring/tool.js'
import { count } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { ensureRuntime } from '../operator/first-use.js'
import { type HostedRun, hostRun } from '../operator/live/host.js'
import { tell, warn } from '../operator/output.js'
import type { RunFlags } from '../operator/run-flags.js'
import { RunState } from '../run/run-state.js'
import { renderStart } from '../views/text/progress.js'
import { askApproval } from './approval.js'
import { prepareCall } from './prepare.js'

export interface ServerFlags extends RunFlags {
  yes?: boolean
  /** In seconds. */
  wait: number
  maxRuns: number
}

/** A run of this server's that waits for approval or has started, and has not ended. */
export interface LiveRun {
  runId: string
  state: RunState
  /** No cancelled call stops it. */
  background: boolean
  /** Settles once it has been approved. */
  started: Promise<void>
  outcome: Promise<Outcome>
  stop(): void
}

const MOST_UNSTARTED = 100

/** The runs of one server. Those that have started and ended are only in their journals. */
export class ServerRuns {
  readonly live = new Map<string, LiveRun>()
  /** The latest that ended while waiting for approval, which no journal tells of. */
  readonly unstarted = new Map<string, Outcome>()
  /** Each call from its first step to the end of its run. */
  private readonly busy = new Map<AbortController, Promise<unknown>>()
  private closed = false

  constructor(
    private readonly server: Server,
    private readonly flags: ServerFlags,
  ) {}

  /** Settles once the run asks for approval or starts, or with the outcome of one that did neither. Until it starts, `cancel` stops it. */
  start(input: WorkflowToolInput, cancel: AbortSignal): Promise<LiveRun | Outcome> {
    if (this.closed || cancel.aborted) throw cordonError('stopped', 'Stopped before anything ran.')
    // Caps are for one run, so a caller could multiply them by starting many.
    if (this.busy.size >= this.flags.maxRuns) {
      const fix = 'Wait for one or stop one; list_workflows has their ids.'
      throw cordonError('too-many-runs', `This server allows ${count(this.flags.maxRuns, 'run')} at once. ${fix}`)
    }
    const stopper = new AbortController()
    const stop = (): void => stopper.abort()
    cancel.addEventListener('abort', stop)
    return new Promise((resolve, reject) => {
      let markStarted = (): void => {}
      const started = new Promise<void>((settle) => {
        markStarted = settle
      })
      const onLive = (runId: string, state: RunState): void => {
        if (state.started) {
          cancel.removeEventListener('abort', stop)
          markStarted()
        }
        if (this.live.get(runId)?.state === state) return
        const run = { runId, state, background: input.background ?? false, started, outcome, stop }
        this.track(run)
        resolve(run)
      }
      const outcome = this.run(input, stopper.signal, onLive).finally(() => this.busy.delete(stopper))
      this.busy.set(stopper, outcome.then(resolve, reject))
    })
  }

  /** Stops every run, and settles when their journals are complete. */
  async close(): Promise<void> {
    this.closed = true
    for (const stopper of this.busy.keys()) stopper.abort()
    await Promise.all(this.busy.values())
  }

  private track(run: LiveRun): void {
    const { runId, state } = run
    const forget = (outcome?: Outcome): void => {
      this.live.delete(runId)
      if (outcome && !state.started) this.unstarted.set(runId, outcome)
      for (const oldest of [...this.unstarted.keys()].slice(0, -MOST_UNSTARTED)) this.unstarted.delete(oldest)
    }
    this.unstarted.delete(runId)
    this.live.set(runId, run)
    run.outcome.then(forget, () => forget())
  }

  private async run(
    input: WorkflowToolInput,
    signal: AbortSignal,
    onLive: (runId: string, state: RunState) => void,
  ): Promise<Outcome> {
    const call = await prepareCall(input, this.flags)
    const { source, options, setup, notices } = call
    const state = new RunState()
    try {
      notices.forEach(warn)
      await ensureRuntime(setup.options.cwd, signal)
      const hosted: HostedRun = hostRun(source, {
        ...options,
        runsDir: setup.options.runsDir,
        signal,
        approve: (plan) =>
          this.flags.yes ||
          options.locked !== undefined ||
          askApproval(this.server, plan, call, signal, () => onLive(hosted.runId, state)),
        onEvent(event) {
          state.apply(event)
          if (event.type !== 'run-started') return
          tell(renderStart(event))
          onLive(event.runId, state)
        },
      })
      const outcome = await hosted.outcome
      return { ...outcome, warnings: [...notices, ...outcome.warnings] }
    } finally {
      await options.backend.traits?.close?.()
    }
  }
}
