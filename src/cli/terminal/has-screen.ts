import { readFileSync } from 'node:fs'
import { hasTerminal } from '../output.js'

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
