// Runs conda and npm for set-up. Each fills `folder`, which does not exist yet, from inside its empty parent.
import { execFile, type PromiseWithChild } from 'node:child_process'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'
import { findPrograms, trustedPath } from '../common/programs.js'

/** Whether npm's registry answers. It is `faulty` when it answers with an error, as a proxy with no way out does. */
export type Network = 'up' | 'faulty' | 'down'

export interface Installing {
  /** The project under work, whose own programs are never run. */
  cwd: string
  signal?: AbortSignal
  network?: Network
}

/** Entries of a lock file, by name. npm refuses a tarball whose hash is another, whichever registry it comes from. */
export type Pins = Record<string, { version: string; integrity: string; dependencies?: Record<string, string> }>

const ANSWER_WITHIN_MS = 5000
const NPM_FLAGS: Record<Network, string[]> = { up: [], faulty: ['--fetch-retries=0'], down: ['--offline'] }

export function findConda(cwd: string): string | undefined {
  // In a shell these tools are often functions, and only their variables say where the programs are.
  const named = [process.env.MAMBA_EXE, process.env.CONDA_EXE].filter(
    (path) => path && isAbsolute(path) && existsSync(path),
  )
  return [...['micromamba', 'mamba', 'conda'].flatMap((name) => findPrograms(name, cwd)), ...named][0]
}

export function findNpm(cwd: string): string | undefined {
  return findPrograms('npm', cwd)[0]
}

/**
 * Both installers wait for over a minute on a network that is not there, and short time-outs would fail a slow
 * download. So npm, which knows the operator's registry and proxy, is first asked for a sign of life.
 */
export async function probeNetwork(folder: string, { cwd, signal }: Installing): Promise<Network> {
  const npm = findNpm(cwd)
  if (!npm) return 'up'
  const args = ['ping', '--prefix', '.', '--fetch-retries=0', '--loglevel=notice', '--no-update-notifier']
  const giveUp = new AbortController()
  const asking = start(npm, args, folder, {
    cwd,
    signal: AbortSignal.any([giveUp.signal, ...(signal ? [signal] : [])]),
  })
  let timer: NodeJS.Timeout | undefined
  // npm prints a line just before it asks. The time that it takes to start is not the network's.
  asking.child.stderr?.once('data', () => {
    timer = setTimeout(() => giveUp.abort(), ANSWER_WITHIN_MS)
  })
  try {
    await asking
    return 'up'
  } catch (error) {
    signal?.throwIfAborted()
    return /\bE[45]\d\d\b/.test((error as { stderr?: string }).stderr ?? '') ? 'faulty' : 'down'
  } finally {
    clearTimeout(timer)
  }
}

export function installWithConda(conda: string, spec: string, folder: string, options: Installing): Promise<void> {
  const flags = ['--yes', '--quiet', '--prefix', `./${basename(folder)}`, '--override-channels']
  const offline = options.network === 'down' ? ['--offline'] : []
  return run(conda, ['create', ...flags, ...offline, '--channel', 'conda-forge', spec], dirname(folder), options)
}

/** Installs the first of `pins`, which needs the others. No script of theirs runs. */
export function installWithNpm(npm: string, pins: Pins, folder: string, options: Installing): Promise<void> {
  const entries = Object.entries(pins)
  const root = { dependencies: Object.fromEntries(entries.slice(0, 1).map(([name, pin]) => [name, pin.version])) }
  const packages = { '': root, ...Object.fromEntries(entries.map(([name, pin]) => [`node_modules/${name}`, pin])) }
  mkdirSync(folder)
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, ...root }))
  writeFileSync(join(folder, 'package-lock.json'), JSON.stringify({ lockfileVersion: 3, packages }))
  // The npm that fetches may run on an older Node.js than a package asks for.
  const flags = ['--ignore-scripts', '--no-engine-strict', '--no-bin-links', '--no-audit', '--no-fund']
  const args = ['ci', '--prefix', '.', ...flags, '--loglevel=error', ...NPM_FLAGS[options.network ?? 'up']]
  return run(npm, args, folder, options)
}

function start(tool: string, args: string[], folder: string, { cwd, signal }: Installing): PromiseWithChild<unknown> {
  // Windows starts npm.cmd and conda.bat only through a shell. No argument needs quoting.
  const shell = process.platform === 'win32'
  const env = { ...process.env, PATH: trustedPath(cwd) }
  return promisify(execFile)(shell ? `"${tool}"` : tool, args, { cwd: folder, env, shell, signal })
}

async function run(tool: string, args: string[], folder: string, options: Installing): Promise<void> {
  const running = start(tool, args, folder, options)
  const ended = new Promise((resolve) => running.child.on('close', resolve))
  // After an abort the tool may still be writing into the folder that is about to be removed.
  await running.finally(() => ended)
}
