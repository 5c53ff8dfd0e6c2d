import { type AgentWithTools, withTools as lend, type TraitsWithTools } from '../backends/shared/with-tools.js'
import type { Backend } from '../contract/backend.js'
import { cordonError } from '../contract/errors.js'

export type { AgentWithTools, LentTool, LentTools, TraitsWithTools } from '../backends/shared/with-tools.js'

/**
 * A back end whose agents use Cordon's tools, and so are held to the whole policy. `agent` does one try with your model,
 * and must give it no tool of its own. The try ends once `agent` and each call that it began have settled.
 * Throws a `CordonError`, `invalid-options`, when `agent` is no function.
 */
export function withTools(agent: AgentWithTools, traits?: TraitsWithTools): Backend {
  if (typeof agent === 'function') return lend(agent, traits)
  throw cordonError('invalid-options', 'Give withTools a function: withTools((request, context, lent) => …).')
}
