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

/** What holds on every back end that has a model behind it. Each test is a real run, with only the model faked. */
export function contractSuite(harness: Harness) {
  const stage = openStage(harness)
  describe('answers', () => answerTests(stage))
  describe('tools', () => toolTests(stage))
  describe('commands', () => commandTests(stage))
  describe('the project', () => projectTests(stage))
  describe('places', () => placeTests(stage))
  describe('context', () => contextTests(stage))
  describe('what scripts take for granted', () => habitTests(stage))
  describe('faults', () => faultTests(stage))
  return stage
}
