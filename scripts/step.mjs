import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))

/** Runs one step of set-up with its output on standard error, and ends this process if it fails. */
export function step(title, program, args, { advice, ...options } = {}) {
  console.error(title)
  const shell = process.platform === 'win32' && program === 'npm'
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2], shell, ...options })
  if (status === 0) return
  console.error(`Set-up failed at: ${[program, ...args].join(' ')}${error ? ` (${error.message})` : ''}`)
  if (advice) console.error(advice)
  process.exit(1)
}
