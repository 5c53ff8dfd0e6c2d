import { describe } from 'vitest'
import { answerTests } from './answers.js'
import { faultTests } from './faults.js'
import type { Harness } from './harness.js'
import { toolTests } from './tools.js'

/** What holds on every back end that has a model behind it. Each test is a real run, with only the model faked. */
export function contractSuite(harness: Harness) {
  describe('answers', () => answerTests(harness))
  describe('tools', () => toolTests(harness))
  describe('faults', () => faultTests(harness))
}
