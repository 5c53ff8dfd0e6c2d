import type { SizeGuideline } from '../../authoring/guide.js'
import { messageOf, printableLine } from '../../common/text.js'
import { readScript } from '../../journal/read.js'
import { saveWorkflow } from '../../workspace/save.js'
import type { RunStory } from '../run-story.js'
import { largeWorkflowWarning } from '../text/large-workflow.js'
import type { SaveScript } from './controller.js'
import { Controller, type ViewActions } from './controller.js'
import { openScreen, type Screen, type Size } from './screen.js'

interface ViewOptions extends Omit<ViewActions, 'save'> {
  story: RunStory
  runDir: string
  guideline?: SizeGuideline
}

/** Loads the layout, and returns a function that opens the full-screen view. Refresh it when the story changes. */
export async function loadProgressView(): Promise<(options: ViewOptions) => Screen> {
  const { drawFrame } = await import('./frame.js')

  return ({ story, runDir, guideline, ...actions }) => {
    let largeWarning: string | undefined
    const controller = new Controller(story, { ...actions, save: scriptSaver(story, runDir) }, () => screen.refresh())
    const draw = (size: Size): string => {
      largeWarning ??= largeWorkflowWarning(story.state, guideline)
      try {
        return drawFrame(controller, size, largeWarning)
      } catch (error) {
        // A fault of the view must not end a run that is being paid for.
        return `This page cannot be drawn: ${printableLine(messageOf(error))}\nThe run goes on, and the keys still work.`
      }
    }
    const screen = openScreen(draw, (key) => controller.press(key))
    return screen
  }
}

function scriptSaver({ state }: RunStory, runDir: string): SaveScript {
  return async (choice) => {
    if (!state.started) throw new Error('The run has not started yet.')
    const { script, meta, cwd } = state.started
    return saveWorkflow({ source: await readScript(runDir, script.sha256), name: meta.name, cwd, ...choice })
  }
}
