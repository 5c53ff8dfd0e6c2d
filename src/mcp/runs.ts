import type { Server } from '@modelcontextprotocol/sdk/server/index.js'
import type { WorkflowToolInput } from '../authoring/tool.js'
import { ensureRuntime } from '../cli/first-use.js'
import { tell, warn } from '../cli/output.js'
import { hostRun } from '../cli/remote/host.js'
import { renderStart } from '../cli/render/progress.js'
import type { RunFlags } from '../cli/run-flags.js'
import { CordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { count } from '../contract/text.js'
import { RunState } from '../run/run-state.js'
import { askApproval } from './approval.js'
import { prepareCall } from './prepare.js'

export interface ServerFlags extends RunFlags {
  yes?: boolean
  /** In seconds. */
  wait: number
  maxRuns: number
}

/** A run of this server's that has started and not yet ended. */
export interface LiveRun {
  runId: string
  state: RunState
  /** No cancelled call stops it. */
  background: boolean
  outcome: Promise<Outcome>
  stop(): void
}

/** The runs of one server. Those that have ended are only in their journals. */
export class ServerRuns {
  readonly live = new Map<string, LiveRun>()
  /** Each call from its first step to the end of its run. */
  private readonly busy = new Map<AbortController, Promise<unknown>>()
  private closed = false

  constructor(
    private readonly server: Server,
    private readonly flags: ServerFlags,
  ) {}

  /** Settles once the run has started, or with the outcome of one that never did. Until then, `cancel` stops it. */
  start(input: WorkflowToolInput, cancel: AbortSignal): Promise<LiveRun | Outcome> {
    if (this.closed || cancel.aborted) throw new CordonError('stopped', 'Stopped before anything ran.')
    // Caps are for one run, so a caller could multiply them by starting many.
    if (this.busy.size >= this.flags.maxRuns) {
      const mend = 'Wait for one or stop one; list_workflows has their ids.'
      throw new CordonError('too-many-runs', `This server allows ${count(this.flags.maxRuns, 'run')} at once. ${mend}`)
    }
    const stopper = new AbortController()
    const stop = (): void => stopper.abort()
    cancel.addEventListener('abort', stop)
    return new Promise((resolve, reject) => {
      const onStart = (runId: string, state: RunState): void => {
        cancel.removeEventListener('abort', stop)
        const run = { runId, state, background: input.background ?? false, outcome, stop }
        const forget = (): boolean => this.live.delete(runId)
        this.live.set(runId, run)
        outcome.then(forget, forget)
        resolve(run)
      }
      const outcome = this.run(input, stopper.signal, onStart).finally(() => this.busy.delete(stopper))
      this.busy.set(stopper, outcome.then(resolve, reject))
    })
  }

  /** Stops every run, and settles when their journals are complete. */
  async close(): Promise<void> {
    this.closed = true
    for (const stopper of this.busy.keys()) stopper.abort()
    await Promise.all(this.busy.values())
  }

  private async run(
    input: WorkflowToolInput,
    signal: AbortSignal,
    onStart: (runId: string, state: RunState) => void,
  ): Promise<Outcome> {
    const call = await prepareCall(input, this.flags)
    const { source, options, setup, notices } = call
    const state = new RunState()
    try {
      notices.forEach(warn)
      await ensureRuntime(setup.options.cwd, signal)
      const outcome = await hostRun(source, {
        ...options,
        runsDir: setup.options.runsDir,
        signal,
        approve: (plan) => this.flags.yes || askApproval(this.server, plan, call, signal),
        onEvent(event) {
          state.apply(event)
          if (event.type !== 'run-started') return
          tell(renderStart(event))
          onStart(event.runId, state)
        },
      }).outcome
      return { ...outcome, warnings: [...notices, ...outcome.warnings] }
    } finally {
      await options.backend.traits?.close?.()
    }
  }
}
