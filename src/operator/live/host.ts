import { join } from 'node:path'
import { messageOf } from '../../common/text.js'
import type { RunEvent } from '../../contract/events.js'
import type { Outcome } from '../../contract/outcome.js'
import type { RunOptions, WorkflowRun } from '../../run/options.js'
import { startWorkflow } from '../../run/start.js'
import { warn } from '../output.js'
import type { Control } from './protocol.js'
import { ControlServer, PermissionDesk } from './server.js'
import { eventShortener } from './shorten-events.js'

interface HostOptions extends RunOptions {
  runsDir: string
  /** Who may answer a permission request: the operator at this terminal, or whoever is watching at the time. Default: nobody. */
  answeredBy?: 'operator' | 'watchers'
  /** Sees each event as watchers do, with its text cut. */
  onShortEvent?(event: RunEvent): void
}

export interface HostedRun {
  runId: string
  /** Settles once watchers have been told of the end. */
  outcome: Promise<Outcome>
  control(control: Control): boolean
  /** Counts one more watcher as there to answer, until the returned function is called. */
  attend(): () => void
}

/** Starts a run that `watch`, `pause`, `stop`, `rerun` and `wait` can reach from another process. */
export function hostRun(source: string, { answeredBy, onShortEvent, ...options }: HostOptions): HostedRun {
  const desk = new PermissionDesk()
  if (answeredBy === 'operator') desk.attend()
  const shorten = eventShortener()
  const control = (wanted: Control): boolean => apply(wanted, run, desk)
  let server: ControlServer | undefined

  function listen(runId: string): void {
    const cannotListen = (error: unknown): void => warn(`Other processes cannot steer this run: ${messageOf(error)}`)
    try {
      server = new ControlServer(join(options.runsDir, runId), desk, control, cannotListen)
    } catch (error) {
      cannotListen(error)
    }
  }

  const run = startWorkflow(source, {
    ...options,
    onPermission: answeredBy && ((question, context) => desk.ask(question, context)),
    onEvent(event) {
      if (event.type === 'run-started') listen(event.runId)
      options.onEvent?.(event)
      const short = shorten(event)
      if (!short) return
      server?.publish(short)
      onShortEvent?.(short)
    },
  })
  return { runId: run.runId, outcome: run.outcome.finally(() => server?.close()), control, attend: () => desk.attend() }
}

function apply(control: Control, run: WorkflowRun, desk: PermissionDesk): boolean {
  switch (control.type) {
    case 'answer':
      return desk.answer(control.permissionId, control.allowed && (control.forRun ? 'run' : true))
    case 'stop-agent':
      return run.stopAgent(control.agentId)
    case 'restart-agent':
      return run.restartAgent(control.agentId)
    default:
      run[control.type]()
      return true
  }
}
