// `--events`: a run for a host in another language, as JSON lines out and JSON lines in.
import { createInterface } from 'node:readline'
import { messageOf } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import type { RunOptions } from '../run/options.js'
import { print, safeJson, warn } from './output.js'
import { type HostedRun, hostRun } from './remote/host.js'
import { controlSchema } from './remote/protocol.js'
import type { RunSetup } from './run-setup.js'

/** Runs a script here. Until standard input ends, whoever writes to it answers the agents' permission requests. */
export async function runWithEvents(source: string, options: RunOptions, setup: RunSetup): Promise<Outcome> {
  const run = hostRun(source, {
    ...options,
    runsDir: setup.options.runsDir,
    answeredBy: 'watchers',
    onEvent: (event) => print(safeJson(event)),
  })
  // A host that has gone cannot stop the spending itself.
  process.stdout.once('error', () => run.control({ type: 'stop' }))
  // `--args-file -` has read it to its end.
  if (process.stdin.readableEnded) return run.outcome
  const lines = createInterface({ input: process.stdin })
  lines.on('line', (line) => obey(line.trim(), run)).once('close', run.attend())
  return run.outcome.finally(() => lines.close())
}

function obey(line: string, run: HostedRun): void {
  if (line === '') return
  try {
    const { data, error } = controlSchema.safeParse(JSON.parse(line))
    if (error) throw new Error(error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '))
    if (!run.control(data)) warn(`This control came too late, or names nothing in the run: ${line}`)
  } catch (error) {
    warn(`A line of input is not a control, and was passed over (${messageOf(error)}): ${line}`)
  }
}
