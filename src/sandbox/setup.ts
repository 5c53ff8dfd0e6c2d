import { execFile, spawnSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { basename, isAbsolute, join } from 'node:path'
import { promisify } from 'node:util'
import { CordonError, messageOf } from '../contract/errors.js'
import { isInMissingHome } from '../contract/home.js'
import { warnOfIgnoredOptions } from '../contract/ignored-options.js'
import { findPrograms, isInside, trustedPath } from '../contract/programs.js'
import { findIsolatedVm, findNode, findRuntime, RUNTIME, type Runtime } from './runtime.js'

/** How to set up the sandbox's runtime. */
export interface SetUpOptions {
  /** The project under work, whose own programs are never run. Default: this process's folder. */
  cwd?: string
  /** Told what is fetched, before each download. */
  onFetch?(what: string): void
  /** Aborting ends the download, and leaves nothing half installed. */
  signal?: AbortSignal
}

interface Part {
  what: string
  target: string
  isThere(): boolean
  /** Slower than `isThere`, which every run asks. */
  works(): boolean
  /** Fills `folder`, which does not exist yet, from inside its empty parent. */
  install(folder: string, options: SetUpOptions & { cwd: string }): Promise<void>
}

/** npm refuses a tarball whose hash is another, whichever registry the operator has configured. */
const LOCKED_PACKAGES = {
  'node_modules/isolated-vm': {
    version: RUNTIME.isolatedVmVersion,
    integrity: 'sha512-Z1sYxpptGyGiKblG16EJEdP5x9/68C6AuqFFsewnrxlwSlrTLHKqtRMogOjcYZ0f8/cijMaRi+XwiHVQ1+uG+g==',
    dependencies: { 'node-gyp-build': '^4.8.4' },
  },
  'node_modules/node-gyp-build': {
    version: '4.8.4',
    integrity: 'sha512-LA4ZjwlnUblHVgq0oBF3Jl/6h/Nvs5fzBLwdEF4nuxnFdsfajde4WfxtJr3CaiH+F6ewcIB/q4jQ4UzPyid+CQ==',
  },
}

/** What `setUpRuntime` would fetch. Empty when the sandbox can start. */
export function missingRuntime(cwd: string): string[] {
  return parts(cwd).flatMap(({ what, isThere }) => (isThere() ? [] : what))
}

/**
 * Fetches what the sandbox lacks into the per-user cache: Node.js 24 from conda-forge, and isolated-vm through npm.
 * It is safe to call twice, or from two processes at once. Rejects with `setup-failed`, or with `runtime-missing`
 * when `CORDON_NODE` names a Node.js that will not do.
 */
export async function setUpRuntime(options: SetUpOptions = {}): Promise<Runtime> {
  warnOfIgnoredOptions('setUpRuntime', options, { cwd: true, onFetch: true, signal: true })
  const cwd = options.cwd ?? process.cwd()
  for (const part of parts(cwd).filter(({ works }) => !works())) await fetchPart(part, { ...options, cwd })
  return findRuntime({ cwd })
}

/** Fetches conda-forge's bubblewrap into `target`, a folder of the cache. Rejects with `setup-failed`. */
export function fetchBubblewrap(target: string, options: SetUpOptions & { cwd: string }): Promise<void> {
  const works = (): boolean => starts(join(target, 'bin/bwrap'))
  const lacking =
    'There is no micromamba, mamba or conda to fetch bubblewrap. Install one, or bubblewrap 0.11 or later.'
  const install = (folder: string): Promise<void> => installWithConda('bubblewrap>=0.11', lacking, folder, options)
  return fetchPart({ what: 'bubblewrap from conda-forge', target, isThere: works, works, install }, options)
}

async function fetchPart(part: Part, options: SetUpOptions & { cwd: string }): Promise<void> {
  options.onFetch?.(part.what)
  try {
    await installWhole(part, options)
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw new CordonError('setup-failed', `Could not install ${part.what}: ${reasonOf(cause)}`, { cause })
  }
}

function parts(cwd: string): Part[] {
  return [
    {
      what: `Node.js ${RUNTIME.nodeVersion} from conda-forge`,
      target: RUNTIME.nodeDir(),
      isThere: () => findNode({ cwd }) !== undefined,
      works: () => starts(findNode({ cwd })),
      install: installNode,
    },
    {
      what: `isolated-vm ${RUNTIME.isolatedVmVersion} from npm`,
      target: RUNTIME.isolatedVmDir(),
      isThere: () => findIsolatedVm() !== undefined,
      works: () => hasBinaries(findIsolatedVm()),
      install: installIsolatedVm,
    },
  ]
}

/** A cleaner that removes old files from a cache leaves folders that look whole. */
function starts(program: string | undefined): boolean {
  return program !== undefined && spawnSync(program, ['--version'], { env: {}, stdio: 'ignore' }).status === 0
}

function hasBinaries(isolatedVm: string | undefined): boolean {
  // Set-up mends only what it installed.
  if (isolatedVm === undefined || !existsSync(RUNTIME.isolatedVmDir())) return isolatedVm !== undefined
  const cached = join(realpathSync(RUNTIME.isolatedVmDir()), 'node_modules')
  if (!isInside(cached, isolatedVm)) return true
  const files = readdirSync(cached, { recursive: true, encoding: 'utf8' })
  return files.some((file) => file.endsWith('.node')) && files.includes(join('node-gyp-build', 'index.js'))
}

/** Installs beside the target and then renames, so that a folder in the cache is always whole. */
async function installWhole(part: Part, options: SetUpOptions & { cwd: string }): Promise<void> {
  if (isInMissingHome(RUNTIME.cacheDir()))
    throw new Error('this user has no home folder to keep it in. Set HOME or XDG_CACHE_HOME.')
  mkdirSync(RUNTIME.cacheDir(), { recursive: true })
  const staging = mkdtempSync(join(RUNTIME.cacheDir(), '.staging-'))
  const fresh = join(staging, 'fresh')
  try {
    await part.install(fresh, options)
    if (!existsSync(fresh)) throw new Error('the installer ended well, but made nothing.')
    try {
      renameSync(fresh, part.target)
    } catch {
      // Another set-up got there first, or else what is there is damaged.
      if (part.works()) return
      renameSync(part.target, join(staging, 'damaged'))
      renameSync(fresh, part.target)
    }
  } finally {
    rmSync(staging, { recursive: true, force: true, maxRetries: 3 })
  }
}

function installNode(folder: string, options: SetUpOptions & { cwd: string }): Promise<void> {
  const fix =
    'Install Node.js 24 (https://nodejs.org, or `nvm install 24`), and put it on PATH or name it in CORDON_NODE.'
  const lacking = `The sandbox needs Node.js 24, and there is no micromamba, mamba or conda to fetch it. ${fix}`
  return installWithConda(`nodejs=${RUNTIME.nodeVersion}`, lacking, folder, options)
}

/** `lacking` is what to say when there is nothing to install with. */
async function installWithConda(
  spec: string,
  lacking: string,
  folder: string,
  options: SetUpOptions & { cwd: string },
): Promise<void> {
  // In a shell these tools are often functions, and only their variables say where the programs are.
  const named = [process.env.MAMBA_EXE, process.env.CONDA_EXE].filter(
    (path) => path && isAbsolute(path) && existsSync(path),
  )
  const [tool] = [...['micromamba', 'mamba', 'conda'].flatMap((name) => findPrograms(name, options.cwd)), ...named]
  if (!tool) throw new CordonError('setup-failed', lacking)
  const channel = ['--override-channels', '--channel', 'conda-forge']
  const args = ['create', '--yes', '--quiet', '--prefix', `./${basename(folder)}`, ...channel, spec]
  await runTool(tool, args, join(folder, '..'), options)
}

async function installIsolatedVm(folder: string, options: SetUpOptions & { cwd: string }): Promise<void> {
  const [npm] = findPrograms('npm', options.cwd)
  if (!npm)
    throw new CordonError('setup-failed', 'The sandbox needs isolated-vm, and there is no npm on PATH to fetch it.')
  const root = { dependencies: { 'isolated-vm': RUNTIME.isolatedVmVersion } }
  mkdirSync(folder)
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, ...root }))
  writeFileSync(
    join(folder, 'package-lock.json'),
    JSON.stringify({ lockfileVersion: 3, packages: { '': root, ...LOCKED_PACKAGES } }),
  )
  // The npm that fetches may run on an older Node.js than the package asks for. Its binaries come prebuilt.
  const flags = [
    '--ignore-scripts',
    '--no-engine-strict',
    '--no-bin-links',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  ]
  await runTool(npm, ['ci', '--prefix', '.', ...flags], folder, options)
}

async function runTool(
  tool: string,
  args: string[],
  folder: string,
  options: SetUpOptions & { cwd: string },
): Promise<void> {
  // Windows starts npm.cmd and conda.bat only through a shell. No argument needs quoting.
  const shell = process.platform === 'win32'
  const env = { ...process.env, PATH: trustedPath(options.cwd) }
  const running = promisify(execFile)(shell ? `"${tool}"` : tool, args, {
    cwd: folder,
    env,
    shell,
    signal: options.signal,
  })
  const ended = new Promise((resolve) => running.child.on('close', resolve))
  // After an abort the tool may still be writing into the folder that is about to be removed.
  await running.finally(() => ended)
}

function reasonOf(error: unknown): string {
  const { stderr = '' } = error as { stderr?: string }
  const lines = stderr.split('\n').filter((line) => line.trim() !== '')
  return lines.length > 0 ? lines.slice(0, 6).join('\n') : messageOf(error)
}
