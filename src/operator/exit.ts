import { CommanderError } from 'commander'
import { messageOf, printable } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import type { Outcome, RunError } from '../contract/outcome.js'
import type { Diagnostic } from '../contract/script.js'
import { RunState } from '../run/run-state.js'
import { print, printJson, safeJson, tell } from './output.js'

export const EXIT = { completed: 0, failed: 1, refused: 2, stopped: 3, interrupted: 130 } as const

/** The exit status for a run that ended this way. */
export function exitStatusOf({ status, error }: Pick<Outcome, 'status' | 'error'>): number {
  return error?.code === 'stopped' ? EXIT.interrupted : EXIT[status]
}

/** Tells of whatever a command threw, and returns the exit status. A program is also told, as of a refused run. */
export function reportFault(thrown: unknown, asked: ProgramOutput): number {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.completed
  const outcome = outcomeOfFault(thrown)
  // Commander has already said what was wrong with the command line.
  if (!(thrown instanceof CommanderError)) tell(faultLine(outcome.error))
  if (process.env.CORDON_DEBUG && thrown instanceof Error) tell(printable(thrown.stack ?? ''))
  printForProgram(outcome, asked)
  return exitStatusOf(outcome)
}

interface ProgramOutput {
  json?: boolean
  events?: boolean
}

/** Ends what `--events` and `--json` print. A fault that came before any run has had no event, so it gets one here. */
export function printForProgram(outcome: Outcome, { json, events }: ProgramOutput): void {
  const { runId, status, result, error, diagnostics } = outcome
  if (events && runId === '')
    print(safeJson({ type: 'run-ended', status, result, error, diagnostics, seq: 0, at: Date.now() }))
  if (json && events) print(safeJson(outcome))
  else if (json) printJson(outcome)
}

/** A fault that came before any run started, as an outcome. It has no run id. */
export function outcomeOfFault(thrown: unknown): Outcome & { error: RunError } {
  const error = describeFault(thrown)
  const status = error.code === 'unexpected-error' ? 'failed' : 'refused'
  const { diagnostics } = Object(thrown) as { diagnostics?: Diagnostic[] }
  const state = new RunState()
  state.apply({ type: 'run-ended', status, result: null, error, diagnostics, seq: 0, at: Date.now() })
  return { ...state.outcome(''), error }
}

/** The one line that tells of a fault. */
export function faultLine({ code, message, file, line, column }: RunError): string {
  const place = line === undefined ? '' : `${[file, line, column].filter((part) => part !== undefined).join(':')}: `
  // Later lines are indented, so that a script's own message cannot pass for one of Cordon's.
  return printable(`cordon: ${place}${message} [${code}]`).replaceAll('\n', '\n    ')
}

function describeFault(thrown: unknown): RunError {
  if (thrown instanceof CordonError) {
    // A refused script has its first error. Its class is not imported, since that would load the check at each start.
    const { first } = thrown as { first?: Diagnostic }
    const place = first && { file: first.file, line: first.line, column: first.column }
    return { code: thrown.code, message: thrown.message, ...place }
  }
  if (thrown instanceof CommanderError) return { code: 'usage', message: thrown.message.replace(/^error: /, '') }
  return { code: 'unexpected-error', message: `${messageOf(thrown)} (CORDON_DEBUG=1 shows where.)` }
}

let lostOutput: Error | undefined

/** Keeps a closed pipe or terminal from crashing a run, which must still stop its agents and finish its journal. */
export function guardOutput(): void {
  process.stderr.on('error', () => {})
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') lostOutput ??= error
  })
}

/** Ends the process with `process.exitCode`, once all that was written has left it. */
export async function exitWhenFlushed(): Promise<never> {
  const flushed = (stream: NodeJS.WriteStream): Promise<void> =>
    new Promise((resolve) => stream.write('', () => setImmediate(resolve)))
  await flushed(process.stdout)
  if (lostOutput) {
    tell(`cordon: Standard output could not be written: ${lostOutput.message} [output-failed]`)
    process.exitCode ||= EXIT.failed
  }
  await flushed(process.stderr)
  return process.exit()
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** One Ctrl+C can arrive twice: from the terminal, and again from an `npm` that passes it on. */
const ECHO_MS = 1000

/** Gives `work` a signal that Ctrl+C, SIGTERM and SIGHUP abort. A second Ctrl+C or SIGTERM ends the process at once. */
export async function withStopSignal<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController()
  let firstAt: number | undefined
  const onSignal = (name: NodeJS.Signals): void => {
    if (firstAt === undefined) {
      firstAt = performance.now()
      controller.abort()
    } else if (name !== 'SIGHUP' && performance.now() - firstAt > ECHO_MS) {
      // Told last, once the progress view has given the screen back.
      process.on('exit', () => tell('Ended without waiting for the agents. `cordon resume last` goes on.'))
      process.exit(EXIT.interrupted)
    }
  }
  for (const name of SIGNALS) process.on(name, onSignal)
  try {
    return await work(controller.signal)
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal)
  }
}
