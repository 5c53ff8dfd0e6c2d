// `--events`: a run for a host in another language, as JSON lines out and JSON lines in.
import { createInterface } from 'node:readline'
import { messageOf } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import type { RunOptions } from '../run/options.js'
import { print, safeJson, warn } from './output.js'
import { hostRun } from './remote/host.js'
import { type Control, controlSchema } from './remote/protocol.js'
import type { RunSetup } from './run-setup.js'

/** Runs a script here. Until standard input ends, whoever writes to it answers the agents' permission requests. */
export async function runWithEvents(source: string, options: RunOptions, setup: RunSetup): Promise<Outcome> {
  let pausedByHost = false
  const run = hostRun(source, {
    ...options,
    runsDir: setup.options.runsDir,
    answeredBy: 'watchers',
    onEvent(event) {
      if (event.type === 'unpaused') pausedByHost = false
      print(safeJson(event))
    },
  })
  // A host that has gone cannot stop the spending itself.
  process.stdout.once('error', () => run.control({ type: 'stop' }))
  // `--args-file -` has read it to its end.
  if (process.stdin.readableEnded) return run.outcome
  const lines = createInterface({ input: process.stdin })
  lines.on('line', (line) => {
    const control = readControl(line.trim())
    if (!control) return
    if (control.type === 'pause' || control.type === 'unpause') pausedByHost = control.type === 'pause'
    if (!run.control(control)) warn(`This control came too late, or names nothing in the run: ${line}`)
  })
  lines.once('close', run.attend())
  // The host can no longer unpause, and a paused run writes nothing by which to learn that it has gone.
  lines.once('close', () => pausedByHost && run.control({ type: 'stop' }))
  return run.outcome.finally(() => lines.close())
}

function readControl(line: string): Control | undefined {
  if (line === '') return undefined
  try {
    const { data, error } = controlSchema.safeParse(JSON.parse(line))
    if (error) throw new Error(error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '))
    return data
  } catch (error) {
    warn(`A line of input is not a control, and was passed over (${messageOf(error)}): ${line}`)
    return undefined
  }
}
