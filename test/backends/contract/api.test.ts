import { describe } from 'vitest'
import { crowdTests } from './crowd.js'
import { anthropic, compatible, openai } from './harnesses.js'
import { contractSuite } from './suite.js'

describe.each(Object.entries({ anthropic, openai, compatible }))('%s', (_, harness) => {
  crowdTests(contractSuite(harness), 50)
})
