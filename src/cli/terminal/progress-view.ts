import type { SizeGuideline } from '../../authoring/size-guideline.js'
import { messageOf } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import { readScript } from '../../journal/read.js'
import { saveWorkflow } from '../../workspace/save.js'
import { largeWorkflowWarning } from '../large-workflow.js'
import type { RunStory } from '../report/run-story.js'
import { Controller, type ViewActions } from './controller.js'
import type { SaveScript } from './save-dialog.js'
import { openScreen, type Screen, type Size } from './screen.js'

export interface ViewOptions extends Omit<ViewActions, 'save'> {
  story: RunStory
  runDir: string
  guideline?: SizeGuideline
}

/** Loads the layout library, and returns a function that opens the full-screen view. Refresh it when the story changes. */
export async function loadProgressView(): Promise<(options: ViewOptions) => Screen> {
  // Read once, on import: React's development build keeps a record of every render, and Ink picks colours by standard output.
  const forImport = { NODE_ENV: 'production', FORCE_COLOR: hasColors() ? '1' : '0' }
  const { drawFrame } = await withVariables(forImport, () => import('./view/frame.js'))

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

function hasColors(): boolean {
  return !process.env.NO_COLOR && process.stderr.hasColors()
}

async function withVariables<Value>(variables: Record<string, string>, work: () => Promise<Value>): Promise<Value> {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const)
  Object.assign(process.env, variables)
  try {
    return await work()
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name]
      else process.env[name] = value
    }
  }
}

function scriptSaver({ state }: RunStory, runDir: string): SaveScript {
  return async (choice) => {
    if (!state.started) throw new Error('The run has not started yet.')
    const { script, meta, cwd } = state.started
    return saveWorkflow({ source: await readScript(runDir, script.sha256), name: meta.name, cwd, ...choice })
  }
}
