import { execFileSync } from 'node:child_process'

function table() {
  const lines = execFileSync('ps', ['-Aww', '-o', 'pid=,ppid=,stat=,command='], { encoding: 'utf8' }).trim().split('\n')
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , ...command]) => ({ pid: Number(pid), parent: Number(parent), command: command.join(' ') }))
}

export const isRunning = (wanted) => table().some(({ pid }) => pid === wanted)

/** Every process below `root` that is part of a sandbox, outermost first. */
export function sandboxPids(root = process.pid, all = table()) {
  return all
    .filter(({ parent, command }) => parent === root && command.includes('process.cjs'))
    .flatMap(({ pid }) => [pid, ...sandboxPids(pid, all)])
}
