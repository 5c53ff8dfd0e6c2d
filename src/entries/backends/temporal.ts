import { temporalBackend as make } from '../../backends/temporal/index.js'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { Backend } from '../../contract/backend.js'

/** Which fleet takes the agents. Settings that cannot be read make `temporalBackend` reject. */
export interface TemporalBackendOptions {
  /** Default `cordon`. `TEMPORAL_TASK_QUEUE` overrides it. */
  taskQueue?: string
  /** Where the `TEMPORAL_` variables are read. Default: this process's environment. */
  env?: Record<string, string>
}

/**
 * Sends each try to the `cordon worker` processes on a Temporal task queue. End it with `traits.close`.
 * Rejects with a `CordonError`: `temporal-sdk-missing` or `temporal-unavailable`.
 */
export function temporalBackend(options: TemporalBackendOptions = {}): Promise<Backend> {
  warnOfIgnoredOptions('temporalBackend', options, { taskQueue: true, env: true })
  return make(options)
}
