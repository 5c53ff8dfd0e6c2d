import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig'
import { messageOf } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'

export interface TemporalOptions {
  /** Default `cordon`. `TEMPORAL_TASK_QUEUE` overrides it. */
  taskQueue?: string
  /** Default: this process's. */
  env?: Record<string, string>
}

export interface TemporalSettings {
  connection: ClientConnectConfig['connectionOptions'] & { address: string }
  namespace: string
  taskQueue: string
}

/** Temporal's usual settings: the `TEMPORAL_` variables, over a profile in the operator's temporal.toml. */
export function temporalSettings({ taskQueue, env }: TemporalOptions): TemporalSettings {
  try {
    const { connectionOptions, namespace } = loadClientConnectConfig({ overrideEnvVars: env })
    return {
      connection: { ...connectionOptions, address: connectionOptions.address || 'localhost:7233' },
      namespace: namespace || 'default',
      taskQueue: (env ?? process.env).TEMPORAL_TASK_QUEUE || taskQueue || 'cordon',
    }
  } catch (error) {
    const fix = 'Check the TEMPORAL_ variables and temporal.toml.'
    throw cordonError('temporal-unavailable', `Temporal's settings cannot be read: ${messageOf(error)}. ${fix}`)
  }
}
