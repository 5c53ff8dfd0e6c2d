import type { SizeGuideline } from '../../authoring/guide.js'
import type { StoredRun } from '../../journal/runs.js'
import { withStopSignal } from '../../operator/exit.js'
import { followRun, sendControl } from '../../operator/live/client.js'
import { hasScreen, tell } from '../../operator/output.js'
import type { DriveFlags } from '../../operator/run-flags.js'
import { targetRun } from '../../operator/target-run.js'
import { latestState } from '../../run/stored-run.js'
import { RunStory } from '../../views/run-story.js'
import { lineProgress } from '../../views/text/progress.js'
import { loadSettings } from '../../workspace/settings/load.js'
import { runEnd } from './steer.js'

export async function watchRun(wanted?: string): Promise<void> {
  const run = await targetRun(wanted)
  if (await showFromStart(run)) await conclude(run, {})
}

export async function waitForEnd(wanted: string, flags: DriveFlags): Promise<void> {
  const run = await targetRun(wanted)
  await runEnd(run.runDir)
  await conclude(run, flags)
}

async function conclude({ runId, runDir }: StoredRun, flags: DriveFlags): Promise<void> {
  const { concludeRun } = await import('../drive.js')
  await concludeRun((await latestState(runDir)).outcome(runId), flags)
}

/** Gives false if the operator left while the run was still going. */
async function showFromStart(run: StoredRun): Promise<boolean> {
  // A broken settings file is no reason to keep the operator from a run.
  const guideline = (await loadSettings(process.cwd()).catch(() => undefined))?.values.workflowSizeGuideline
  if (!hasScreen()) {
    const describe = lineProgress(guideline)
    for await (const event of followRun(run.runDir, false)) describe(event)
    return true
  }
  const story = new RunStory()
  const ended = await watchInView(run, story, guideline)
  if (!ended)
    tell(`Run ${run.runId} ${story.state.paused ? 'stays paused' : 'goes on'}. \`cordon watch\` comes back to it.`)
  return ended
}

async function watchInView({ runDir }: StoredRun, story: RunStory, guideline?: SizeGuideline): Promise<boolean> {
  const { loadProgressView } = await import('../../views/terminal/progress-view.js')
  const openView = await loadProgressView()
  return withStopSignal(async (signal) => {
    let leave = (): void => {}
    const left = new Promise<void>((resolve) => {
      leave = resolve
    })
    signal.addEventListener('abort', leave)
    const view = openView({ story, runDir, guideline, leave, control: (control) => sendControl(runDir, control) })
    const follow = async (): Promise<void> => {
      for await (const event of followRun(runDir, true)) {
        story.apply(event)
        view.refresh()
      }
      story.end()
      view.refresh()
    }
    const following = follow()
    try {
      // The view stays after the end, for the operator to look through.
      await Promise.race([left, following.then(() => left)])
    } finally {
      view.close()
    }
    if (!story.state.ended) return false
    await following
    return true
  })
}
