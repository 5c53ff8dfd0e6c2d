import type { Backend } from '../../contract/backend.js'
import { cordonError } from '../../contract/errors.js'
import type { TemporalOptions } from './settings.js'
import type { WorkerOptions } from './worker.js'

const SDK = ['activity', 'client', 'envconfig', 'worker', 'workflow'].map((name) => `@temporalio/${name}`)

/** Sends each try to the workers on a Temporal task queue. */
export async function temporalBackend(options: TemporalOptions = {}): Promise<Backend> {
  return (await import('./coordinator.js').catch(explainMissingSdk)).coordinator(options)
}

/** Takes tries from a Temporal task queue until `options.signal` aborts. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  await (await import('./worker.js').catch(explainMissingSdk)).work(options)
}

function explainMissingSdk(error: NodeJS.ErrnoException): never {
  if (!error.code?.endsWith('MODULE_NOT_FOUND') || !error.message.includes('@temporalio/')) throw error
  const fix = `Install it beside Cordon (with -g if Cordon is global): npm install ${SDK.join(' ')}`
  throw cordonError('temporal-sdk-missing', `Temporal's SDK is not installed. ${fix}`)
}
