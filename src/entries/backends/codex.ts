import { codexBackend as make } from '../../backends/codex/index.js'
import type { CliOptions } from '../../backends/shared/program.js'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { Backend } from '../../contract/backend.js'

/**
 * Runs each agent in a process of the `codex` on PATH, with the user's login. Never throws: when that program is
 * missing or too old, each run is refused with `backend-unavailable`. End it with `traits.close`.
 */
export function codexBackend(options: CliOptions = {}): Backend {
  warnOfIgnoredOptions('codexBackend', options, { env: true, passEnv: true, prices: true, models: true, efforts: true })
  return make(options)
}
