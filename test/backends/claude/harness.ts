import { claudeBackend } from '../../../src/backends/claude/index.js'
import { claudeEnvironment } from '../../support/tools.js'
import type { Harness } from '../contract/harness.js'

/** `change` adds to the operator's environment. */
export function claudeHarness(change: (home: string, url: string) => object = () => ({}), passEnv?: string[]): Harness {
  return {
    backend: (home, url) => claudeBackend({ env: { ...claudeEnvironment(home, url), ...change(home, url) }, passEnv }),
    model: 'claude-sonnet-5-5',
    lacks: [],
  }
}
