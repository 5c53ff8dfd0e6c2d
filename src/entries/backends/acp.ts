import { type AcpOptions, acpBackend as make } from '../../backends/acp/index.js'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { Backend } from '../../contract/backend.js'

/**
 * Runs agents in a program that speaks the Agent Client Protocol, by default Gemini CLI. Never throws: a run is refused
 * when the program is missing, or cannot be held to the policy. End it with `traits.close`.
 */
export function acpBackend(options: AcpOptions = {}): Backend {
  warnOfIgnoredOptions('acpBackend', options, {
    command: true,
    authMethod: true,
    waive: true,
    env: true,
    passEnv: true,
    models: true,
    efforts: true,
  })
  return make(options)
}
