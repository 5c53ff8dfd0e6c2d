import { join } from 'node:path'
import type { Outcome } from '../contract/outcome.js'
import { hostRun } from '../operator/live/host.js'
import { hasScreen, tell } from '../operator/output.js'
import type { RunSetup } from '../operator/run-setup.js'
import type { RunOptions } from '../run/options.js'
import { RunStory } from '../views/run-story.js'
import type { Screen } from '../views/terminal/screen.js'
import { lineProgress } from '../views/text/progress.js'

/** A run that ends sooner never flashes the view. */
const OPEN_AFTER_MS = 300

/** Runs a script here: in the full-screen view where there is a terminal, and else with a line for each event. */
export async function runInForeground(source: string, options: RunOptions, setup: RunSetup): Promise<Outcome> {
  const { guideline } = setup
  const { runsDir } = setup.options
  // A rehearsal is over at once, and its lines are what it is run for.
  if (!hasScreen() || options.backend.traits?.rehearsal) {
    return hostRun(source, { ...options, runsDir, onShortEvent: lineProgress(guideline) }).outcome
  }

  const { loadProgressView } = await import('../views/terminal/progress-view.js')
  const openView = await loadProgressView()
  const story = new RunStory()
  let view: Screen | undefined
  let opening: NodeJS.Timeout | undefined
  // The view leaves nothing behind, so what deserves to stay on the terminal is told once it has closed.
  const toTell: string[] = []
  let lines: string[] = []
  const describe = lineProgress(guideline, (line) => lines.push(line))

  const { outcome, control } = hostRun(source, {
    ...options,
    runsDir,
    answeredBy: 'operator',
    onShortEvent(event) {
      story.apply(event)
      view?.refresh()
      lines = []
      describe(event)
      if (event.type === 'log' || event.type === 'warning') toTell.push(...lines)
      else if (event.type !== 'run-started') toTell.push(...lines.filter((line) => line.startsWith('Large workflow')))
      else {
        lines.forEach(tell)
        opening = setTimeout(() => {
          view = openView({ story, runDir: join(runsDir, event.runId), guideline, control })
        }, OPEN_AFTER_MS)
      }
    },
  })
  return outcome.finally(() => {
    clearTimeout(opening)
    view?.close()
    toTell.forEach(tell)
  })
}
