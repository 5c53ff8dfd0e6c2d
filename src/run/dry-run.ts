// A script run on saved results alone. It writes nothing, and stops where it would first need an agent.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Backend, BackendTraits } from '../contract/backend.js'
import type { RunEvent } from '../contract/events.js'
import type { History } from '../journal/history.js'
import { takeSandbox } from '../sandbox/spare.js'
import { ToolState } from '../tools/state.js'
import { requireLayers } from './admission.js'
import { Conductor } from './conductor.js'
import type { RunContext } from './context.js'
import { Gate } from './gate.js'
import { recordOpening } from './opening.js'
import type { RunOptions } from './options.js'
import { Permissions } from './permissions.js'
import type { Prepared } from './plan.js'
import { Recorder } from './recorder.js'
import type { Reuser } from './reuser.js'
import { type Ending, OPERATOR_STOP } from './script-reports.js'

const NEEDS_AGENT = { code: 'needs-agent', message: 'The script waits for an agent.' }

interface DryRun {
  prepared: Prepared
  options: RunOptions
  head?: string
  ignoresCwd?: boolean
  /** Makes what answers its calls. */
  reuserFor(run: RunContext): Reuser
  /** With it, the events include the warnings of a resume. */
  history?: History
  onEvent(event: RunEvent): void
}

/** Stands for a back end that is never called, and has the name and the models of `like`. */
export function absentBackend(rehearsal: boolean, like: BackendTraits = {}): Backend {
  const backend = (): never => {
    throw new Error('A dry run starts no agent.')
  }
  return Object.assign(backend, { traits: { rehearsal, borrowsTools: true, name: like.name, describe: like.describe } })
}

/** How the script ended, or `undefined` if it waits for a fresh result. Throws when there is no sandbox. */
export async function dryRun({
  prepared,
  options,
  head,
  ignoresCwd,
  reuserFor,
  history,
  onEvent,
}: DryRun): Promise<Ending | undefined> {
  const { settings } = prepared
  const { signal } = options
  const sandbox = await takeSandbox({
    node: options.sandbox?.node,
    cwd: settings.cwd,
    memoryMb: settings.limits.memoryMb,
  })
  const recorder = new Recorder()
  const gate = new Gate(settings.limits, recorder)
  const runDir = options.runsDir && options.resume && join(options.runsDir, options.resume)
  const tools = new ToolState(
    prepared.inherited,
    options.ceiling,
    runDir && existsSync(join(runDir, 'scratch')) ? runDir : undefined,
  )
  const permissions = new Permissions(options, recorder, tools)
  const run: RunContext = {
    runId: '',
    attempt: 0,
    head,
    ignoresCwd,
    options,
    settings,
    recorder,
    gate,
    tools,
    permissions,
  }
  run.startRules = prepared.startRules
  const reuser = reuserFor(run)
  const rule = reuser.replay ?? reuser.inputs
  if (rule) rule.onRerun = () => gate.close(NEEDS_AGENT)
  let conductor: Conductor | undefined
  const stop = (): void => conductor?.end(OPERATOR_STOP)
  try {
    requireLayers(options, sandbox.layers)
    recorder.subscribe(onEvent)
    recordOpening(run, prepared, sandbox.layers, history)
    conductor = new Conductor(run, prepared, sandbox, reuser)
    signal?.addEventListener('abort', stop)
    if (signal?.aborted) stop()
    const ending = await conductor.ending
    return ending.error === NEEDS_AGENT ? undefined : ending
  } finally {
    if (rule) rule.onRerun = undefined
    signal?.removeEventListener('abort', stop)
    sandbox.close()
    await Promise.all([sandbox.gone, tools.close()])
  }
}
