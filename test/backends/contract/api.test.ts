import { describe } from 'vitest'
import { crowdTests } from './crowd.js'
import { anthropic, compatible, openai } from './harnesses.js'
import { contractSuite, IS_WHOLE } from './suite.js'

describe('anthropic', () => crowdTests(contractSuite(anthropic), 50))

describe.each(Object.entries({ openai, compatible }))('%s', (_, harness) => {
  const stage = contractSuite(harness, ['answers', 'tools', 'context', 'faults'])
  if (IS_WHOLE) crowdTests(stage, 50)
})
