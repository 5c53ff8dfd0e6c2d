import { codexHarness } from '../codex/harness.js'
import { contractSuite } from './suite.js'

contractSuite(codexHarness())
