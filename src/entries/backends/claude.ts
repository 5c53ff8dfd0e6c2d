import { claudeBackend as make } from '../../backends/claude/index.js'
import type { CliOptions } from '../../backends/shared/program.js'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { Backend } from '../../contract/backend.js'

/**
 * Runs each agent in a process of the `claude` on PATH, with the user's login. Never throws: when that program is
 * missing or too old, each run is refused with `backend-unavailable`.
 */
export function claudeBackend(options: CliOptions = {}): Backend {
  warnOfIgnoredOptions('claudeBackend', options, {
    env: true,
    passEnv: true,
    prices: true,
    models: true,
    efforts: true,
  })
  return make(options)
}
