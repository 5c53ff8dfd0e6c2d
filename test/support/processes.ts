import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

function environments(): [pid: string, environment: string][] {
  if (process.platform !== 'linux') {
    const lines = execFileSync('ps', ['-AEww', '-o', 'pid=,command='], { encoding: 'utf8' }).split('\n')
    return lines.map((line) => [line.trim().split(' ')[0] as string, `${line} `.replaceAll(' ', '\0')])
  }
  return readdirSync('/proc').flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) ? [[pid, readFileSync(`/proc/${pid}/environ`, 'utf8')] as [string, string]] : []
    } catch {
      return []
    }
  })
}

/** The ids of the live processes that were given this HOME. Each test makes its own, so they are that test's. */
export function processesAt(home: string) {
  return environments().flatMap(([pid, environment]) => (environment.includes(`HOME=${home}\0`) ? Number(pid) : []))
}
