import { readFileSync } from 'node:fs'
import { printable, printableLine } from '../common/text.js'

/** Writes a line to standard output, which carries only what a command was asked for. Escape untrusted text first. */
export function print(line: string): void {
  process.stdout.write(`${line}\n`)
}

/** Writes a line to standard error: progress, notices and faults. Escape untrusted text first. */
export function tell(line: string): void {
  process.stderr.write(`${line}\n`)
}

/** The text may be untrusted. */
export const warningLine = (text: string): string => `warning: ${printableLine(text, 2000)}`

/** Tells of something that does not stop the command. */
export function warn(text: string): void {
  tell(warningLine(text))
}

/** JSON that parses to exactly `value`, and holds nothing that a terminal would act on or hide. */
export function safeJson(value: unknown, indent?: number): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return JSON.stringify(value, null, indent).replace(/[^\n -~]+/g, (run) =>
    printable(run) === run ? run : run.replace(/[^\n]/g, escapeUnit),
  )
}

/** Prints one JSON value: indented for a person, on one line for a program. */
export function printJson(value: unknown): void {
  print(safeJson(value, process.stdout.isTTY ? 2 : undefined))
}

/** The width of the terminal that a stream goes to. A pipe has none. */
export function columnsOf(stream: NodeJS.WriteStream): number | undefined {
  return stream.isTTY ? stream.columns || 80 : undefined
}

/** Whether a person is there to answer a question. Standard output may still be piped. */
export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY)
}

/** Whether the full-screen view can have the terminal. */
export function hasScreen(): boolean {
  return hasTerminal() && process.env.TERM !== 'dumb' && !isBackgroundJob()
}

/** As after `&`, or under `timeout` in a script. The system suspends such a job when it takes the keyboard. Known on Linux only. */
function isBackgroundJob(): boolean {
  try {
    const stat = readFileSync('/proc/self/stat', 'utf8')
    const [, , group, , , foregroundGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    return foregroundGroup !== '-1' && foregroundGroup !== group
  } catch {
    return false
  }
}
