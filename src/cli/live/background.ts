import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { packagePath } from '../../common/locations.js'
import { messageOf } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import type { RunStarted } from '../../contract/events.js'
import type { Outcome } from '../../contract/outcome.js'
import type { Approved } from '../../operator/approval.js'
import { optionsForApproved } from '../../operator/approval.js'
import { outcomeOfFault, withStopSignal } from '../../operator/exit.js'
import { hostRun } from '../../operator/live/host.js'
import { print, printJson, tell } from '../../operator/output.js'
import type { DriveFlags } from '../../operator/run-flags.js'
import { loadRunOptions, type RunSetup } from '../../operator/run-setup.js'
import { renderStart } from '../../views/text/progress.js'

interface Job {
  approved: Approved
  setup: RunSetup
}

/** The one thing that the detached process says: that the run has started, or why it never did. */
type Report = { started: RunStarted } | { outcome: Outcome }

/** Hands an approved run to a process that outlives this one, and prints its id. Gives an outcome only if it did not start. */
export async function startInBackground(
  job: Job,
  { json }: DriveFlags,
  signal?: AbortSignal,
): Promise<Outcome | undefined> {
  const child = spawn(process.execPath, [packagePath('dist', 'cordon.js'), 'serve-background'], {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    windowsHide: true,
  })
  const stop = (): boolean => child.kill()
  signal?.addEventListener('abort', stop)
  const report = await new Promise<Report>((resolve, reject) => {
    const fail = (why: string): void =>
      reject(cordonError('background-failed', `The background process ${why}. Run without --background to see why.`))
    child.on('message', (message) => resolve(message as Report))
    child.on('error', (error) => fail(`could not start (${error.message})`))
    child.on('disconnect', () => fail('ended before the run began'))
    child.send(job)
  }).finally(() => {
    signal?.removeEventListener('abort', stop)
    if (child.connected) child.disconnect()
    child.unref()
  })
  if ('outcome' in report) return report.outcome

  const { runId } = report.started
  tell(renderStart(report.started))
  tell(`It goes on in the background. \`cordon watch\`, \`wait\` and \`stop\` take this id:`)
  if (json) printJson({ runId, status: 'running' })
  else print(runId)
  return undefined
}

/** The detached process: takes one job from its parent, and runs it to its end. */
export async function serveBackground(): Promise<void> {
  if (!process.send) throw cordonError('usage', 'Cordon starts this command itself. Use `cordon run --background`.')
  const [{ approved, setup }] = (await once(process, 'message')) as [Job]
  // Once it has the first report the parent leaves, and a later one goes nowhere.
  const report = (news: Report): Promise<unknown> => new Promise((sent) => process.send?.(news, sent))
  try {
    await withStopSignal(async (signal) => {
      const options = optionsForApproved(approved, {
        ...(await loadRunOptions(setup, approved.script.filename)),
        signal,
      })
      const { outcome } = hostRun(approved.script.source, {
        ...options,
        runsDir: setup.options.runsDir,
        answeredBy: 'watchers',
        onShortEvent: (event) => event.type === 'run-started' && report({ started: event }),
      })
      await report({ outcome: await outcome.finally(() => options.backend.traits?.close?.()) })
    })
  } catch (error) {
    const fault = error instanceof CordonError ? error : cordonError('background-failed', messageOf(error))
    await report({ outcome: outcomeOfFault(fault) })
  }
}
