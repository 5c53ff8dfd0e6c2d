import { checkWorkflow } from '../check/check.js'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { ScriptSource } from '../contract/script.js'
import { RefusedScript } from '../run/plan.js'
import { RUNTIME } from '../sandbox/runtime.js'
import { missingRuntime, setUpRuntime } from '../sandbox/setup.js'
import { confirm } from './ask.js'
import { hasTerminal, tell } from './output.js'

/**
 * Sets the sandbox up when it is first needed. In a terminal it asks first, and `CORDON_NO_SETUP` turns it off.
 * Nothing is fetched for a `script` that the check refuses.
 */
export async function ensureRuntime(cwd: string, signal?: AbortSignal, script?: ScriptSource): Promise<void> {
  const missing = missingRuntime(cwd).join(' and ')
  if (missing === '') return
  const report = script && (await checkWorkflow(script.source, { filename: script.filename }))
  if (report && !report.ok) throw new RefusedScript(report.diagnostics)
  const allowed =
    !process.env.CORDON_NO_SETUP &&
    (!hasTerminal() || (await confirm(`The sandbox needs ${missing}. Fetch now?`, signal)))
  if (!allowed) throw cordonError('runtime-missing', `The sandbox needs ${missing}. Run \`cordon setup\`.`)
  await fetchRuntime(cwd, signal)
}

/** Fetches what the sandbox lacks, and says so. */
export async function fetchRuntime(cwd: string, signal?: AbortSignal): ReturnType<typeof setUpRuntime> {
  const onFetch = (what: string): void => tell(`Fetching ${what} into ${printableLine(RUNTIME.cacheDir(), 4096)}`)
  try {
    return await setUpRuntime({ cwd, signal, onFetch })
  } catch (error) {
    throw signal?.aborted ? cordonError('stopped', 'Set-up was stopped.') : error
  }
}
