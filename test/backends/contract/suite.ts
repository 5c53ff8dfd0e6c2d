import { describe } from 'vitest'
import { answerTests } from './answers.js'
import { commandTests } from './commands.js'
import { contextTests } from './context.js'
import { faultTests } from './faults.js'
import { habitTests } from './habits.js'
import { type Harness, openStage } from './harness.js'
import { placeTests } from './places.js'
import { projectTests } from './project.js'
import { toolTests } from './tools.js'

const PARTS = {
  answers: answerTests,
  tools: toolTests,
  commands: commandTests,
  'the project': projectTests,
  places: placeTests,
  context: contextTests,
  'what scripts take for granted': habitTests,
  faults: faultTests,
}

/** `npm run test:backends` sets this. Every part on every back end would take CI past its 15 minutes. */
export const IS_WHOLE = process.env.WHOLE_CONTRACT === '1'

/**
 * What holds on every back end that has a model behind it. Each test is a real run, with only the model faked.
 * `sample` names the parts that `npm test` runs.
 */
export function contractSuite(harness: Harness, sample = Object.keys(PARTS)) {
  const stage = openStage(harness)
  for (const [name, tests] of Object.entries(PARTS))
    if (IS_WHOLE || sample.includes(name)) describe(name, () => tests(stage))
  return stage
}
