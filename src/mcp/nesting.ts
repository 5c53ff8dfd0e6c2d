import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'

/** Codex gives its MCP servers a bare environment, so an agent's mark may be only on a process further up. */
export function descendsFromAgent(): boolean {
  for (let pid = process.ppid; pid > 1; ) {
    const ancestor = inspect(pid)
    if (!ancestor || ancestor.marked) return ancestor !== undefined
    pid = ancestor.parent
  }
  return false
}

/** `undefined` for a process that has gone or is another user's, and on Windows. */
function inspect(pid: number): { parent: number; marked: boolean } | undefined {
  try {
    if (process.platform === 'linux') {
      const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1])
      return { parent, marked: /(^|\0)CORDON_AGENT=[^\0]/.test(readFileSync(`/proc/${pid}/environ`, 'utf8')) }
    }
    const line = execFileSync('/bin/ps', ['-Eww', '-o', 'ppid=,command=', '-p', String(pid)], { stdio: 'pipe' })
    return { parent: Number.parseInt(String(line), 10), marked: / CORDON_AGENT=\S/.test(String(line)) }
  } catch {
    return undefined
  }
}
