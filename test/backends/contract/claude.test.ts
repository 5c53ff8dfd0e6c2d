import { claudeHarness } from '../claude/harness.js'
import { contractSuite } from './suite.js'

contractSuite(claudeHarness())
