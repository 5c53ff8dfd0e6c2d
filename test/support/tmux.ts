import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { CLI, type CliOptions, type CliWorld, tempDir } from './cli.js'

const PATIENCE = { timeout: 90_000, interval: 50 }

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`

/** Runs the built CLI in a real terminal: a tmux server of its own, which ends with the test. */
export function openTerminal(
  world: CliWorld,
  args: string[],
  options: Omit<CliOptions, 'input'> & { columns?: number; rows?: number; stdoutTo?: string; asJob?: boolean } = {},
) {
  const folder = tempDir()
  const statusFile = join(folder, 'status')
  const tmux = (...words: string[]) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(folder, 'socket'), ...words], {
      env: { ...world.env, SHELL: '/bin/sh', ...options.env },
      encoding: 'utf8',
      stdio: 'pipe',
    })
  const cordon = [...(options.program ?? [process.execPath, CLI]), ...args].map(quote).join(' ')
  const redirect = options.stdoutTo ? `> ${quote(options.stdoutTo)}` : ''
  // The shell outlives Ctrl+C and then the CLI, so that the status and the last screen can be read.
  // As a job it can be suspended, and Enter then brings it back.
  const command = options.asJob
    ? `set -m; ${cordon} ${redirect}; echo suspended; read line; fg`
    : `${cordon} ${redirect}`
  const script = `trap : INT; ${command}; echo $? > ${quote(statusFile)}; exec cat`
  const size = ['-x', String(options.columns ?? 80), '-y', String(options.rows ?? 24)]
  tmux('new-session', '-d', ...size, '-c', options.cwd ?? world.project, script)

  let open = true
  /** Closes the terminal, as closing its window does. */
  function close() {
    if (open) tmux('kill-server')
    open = false
  }
  onTestFinished(close)

  /** What is on the screen now. */
  const screen = () => tmux('capture-pane', '-p')
  /** The screen and all that has scrolled off it, with wrapped lines joined. */
  const history = () => tmux('capture-pane', '-p', '-J', '-S', '-')

  return {
    tmux,
    screen,
    history,
    close,
    /** Presses keys, by their tmux names: `y`, `Enter`, `C-g`, `Tab`, `Down`. */
    press: (...keys: string[]) => void tmux('send-keys', ...keys),
    type: (text: string) => void tmux('send-keys', '-l', '--', text),
    /**
     * Waits until the screen (or what `read` gives) shows this, and returns it.
     * A frame can be caught half drawn, so `wanted` must reach as far down as the caller will look.
     */
    waitFor: (wanted: string | RegExp, read = screen) =>
      vi.waitFor(() => {
        const shown = read()
        if (typeof wanted === 'string' ? shown.includes(wanted) : wanted.test(shown)) return shown
        throw new Error(`The terminal does not show ${wanted}:\n${shown}`)
      }, PATIENCE),
    /** Waits for the CLI to end, and returns its exit status. */
    exitStatus: () =>
      vi.waitFor(() => {
        const text = existsSync(statusFile) ? readFileSync(statusFile, 'utf8') : ''
        if (text.endsWith('\n')) return Number(text)
        throw new Error(`The CLI has not ended:\n${screen()}`)
      }, PATIENCE),
  }
}
