import { describe } from 'vitest'
import { openStage } from './harness.js'
import { claude, codex, gemini } from './harnesses.js'
import { matrixTests } from './matrix-tests.js'

describe.each(Object.entries({ claude, codex, gemini }))('%s', (name, harness) => {
  matrixTests(name, openStage(harness))
})
