import { spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'

export const CLI = fileURLToPath(new URL('../../dist/cordon.js', import.meta.url))

export interface CliResult {
  status: number | null
  signal: NodeJS.Signals | null
  stdout: string
  stderr: string
}

export interface CliOptions {
  /** Added to the clean environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>
  cwd?: string
  /** Another Node.js and another copy of the CLI. */
  program?: [node: string, cli: string]
  /** Written to standard input, which is then closed. `start` leaves it open when this is absent. */
  input?: string
}

/** A folder that is removed when the test ends. Call it inside a test. */
export function tempDir() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-test-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }))
  return folder
}

/** Writes files, by path from `folder`, making folders as needed. */
export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    const path = resolve(folder, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
  }
}

/** A fresh operator for one test: an empty home, a project that holds `files`, and an environment built from nothing. */
export function cliWorld(files: Record<string, string | Buffer> = {}) {
  const root = tempDir()
  const home = join(root, 'home')
  const project = join(root, 'project')
  const cordonHome = join(root, 'state')
  for (const folder of [home, project]) mkdirSync(folder)
  writeFiles(project, files)
  const env: Record<string, string> = {
    PATH: process.env.PATH ?? '',
    HOME: home,
    LANG: 'C.UTF-8',
    CORDON_HOME: cordonHome,
    // The sandbox's runtime is installed once, for all tests.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    ...(process.env.CORDON_NODE && { CORDON_NODE: process.env.CORDON_NODE }),
  }

  /** Starts the built CLI. `output` grows as it writes, and `done` settles when it has ended. */
  function start(args: string[], options: CliOptions = {}) {
    const [node, cli] = options.program ?? [process.execPath, CLI]
    const child = spawn(node, [cli, ...args], {
      cwd: options.cwd ?? project,
      env: { ...env, ...options.env },
    })
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text
      })
    }
    child.stdin.on('error', () => {})
    if (options.input !== undefined) child.stdin.end(options.input)
    const done = new Promise<CliResult>((settle) => {
      child.on('close', (status, signal) => settle({ status, signal, ...output }))
    })
    onTestFinished(async () => {
      child.kill()
      await done
    })
    return { child, output, done }
  }

  const run = (args: string[], options: CliOptions = {}) => start(args, { input: '', ...options }).done
  return { root, home, project, cordonHome, runsDir: join(cordonHome, 'runs'), env, start, run }
}

export type CliWorld = ReturnType<typeof cliWorld>
