import { codexBackend } from '../../../src/backends/codex/index.js'
import { codexEnvironment } from '../../support/tools.js'
import type { Harness } from '../contract/harness.js'

/** `change` adds to the operator's environment. */
export function codexHarness(change: object = {}, passEnv?: string[]): Harness {
  return {
    backend: (home, url) => codexBackend({ env: { ...codexEnvironment(home, url), ...change }, passEnv }),
    model: 'gpt-6.1-terra',
    lacks: ['cost', 'cache-writes', 'unoffered-denials'],
  }
}
