import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { warnOfIgnoredOptions } from '../common/ignored-options.js'
import { isInMissingHome } from '../common/locations.js'
import { isInside } from '../common/programs.js'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import { findConda, findNpm, type Installing, installWithConda, installWithNpm, probeNetwork } from './installers.js'
import { ISOLATED_VM_PINS, NODE_PINS } from './pins.js'
import { findIsolatedVm, findNode, findRuntime, NODE_IN_CACHE, RUNTIME, type Runtime, requireBuild } from './runtime.js'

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
  install(folder: string, options: Installing): Promise<void>
}

const OWN_NODE =
  'Install Node.js 24 (https://nodejs.org, or `nvm install 24`), and put it on PATH or name it in CORDON_NODE.'

/** What `setUpRuntime` would fetch. Empty when the sandbox can start. */
export function missingRuntime(cwd: string): string[] {
  return parts(cwd).flatMap(({ what, isThere }) => (isThere() ? [] : what))
}

/**
 * Fetches what the sandbox lacks into the per-user cache: Node.js 24, from conda-forge or else from npm, and isolated-vm.
 * It is safe to call twice, or from two processes at once. Rejects with `setup-failed`, or with `runtime-missing`
 * when `CORDON_NODE` names a Node.js that will not do, or isolated-vm has no build for this platform.
 */
export async function setUpRuntime(options: SetUpOptions = {}): Promise<Runtime> {
  warnOfIgnoredOptions('setUpRuntime', options, { cwd: true, onFetch: true, signal: true })
  const cwd = options.cwd ?? process.cwd()
  await fetchParts(
    parts(cwd).filter(({ works }) => !works()),
    { ...options, cwd },
  )
  return findRuntime({ cwd })
}

/** Fetches conda-forge's bubblewrap into `target`, a folder of the cache. Rejects with `setup-failed`. */
export function fetchBubblewrap(target: string, options: SetUpOptions & { cwd: string }): Promise<void> {
  const works = (): boolean => starts(join(target, 'bin/bwrap'))
  const lacking =
    'There is no micromamba, mamba or conda to fetch bubblewrap. Install one, or bubblewrap 0.11 or later.'
  const conda = findConda(options.cwd)
  if (!conda) return Promise.reject(cordonError('setup-failed', lacking))
  const install: Part['install'] = (...where) => installWithConda(conda, 'bubblewrap>=0.11', ...where)
  return fetchParts([{ what: 'bubblewrap from conda-forge', target, isThere: works, works, install }], options)
}

async function fetchParts(wanted: Part[], options: SetUpOptions & { cwd: string }): Promise<void> {
  const installing: Installing = { cwd: options.cwd, signal: options.signal }
  for (const part of wanted) {
    options.onFetch?.(part.what)
    try {
      await installWhole(part, installing)
    } catch (cause) {
      if (cause instanceof CordonError) throw cause
      const { network = 'up' } = installing
      const reason = network === 'down' ? "npm's registry does not answer (try `npm ping`)." : reasonOf(cause)
      const offline = ` To set up with no network, run \`cordon setup\` on a machine of the same kind that has one, and copy what it fetches into ${RUNTIME.cacheDir()}.`
      const message = `Could not install ${part.what}: ${reason}${network === 'up' ? '' : offline}`
      throw cordonError('setup-failed', message, { cause })
    }
  }
}

function parts(cwd: string): Part[] {
  requireBuild(findNode({ cwd }), findIsolatedVm())
  return [
    {
      ...nodeSource(cwd),
      target: RUNTIME.nodeDir(),
      isThere: () => findNode({ cwd }) !== undefined,
      works: () => starts(findNode({ cwd })),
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
  // Set-up replaces only what it installed.
  if (isolatedVm === undefined || !existsSync(RUNTIME.isolatedVmDir())) return isolatedVm !== undefined
  const cached = join(realpathSync(RUNTIME.isolatedVmDir()), 'node_modules')
  if (!isInside(cached, isolatedVm)) return true
  const files = readdirSync(cached, { recursive: true, encoding: 'utf8' })
  return files.some((file) => file.endsWith('.node')) && files.includes(join('node-gyp-build', 'index.js'))
}

/** Installs beside the target and then renames, so that a folder in the cache is always whole. */
async function installWhole(part: Part, options: Installing): Promise<void> {
  if (isInMissingHome(RUNTIME.cacheDir()))
    throw new Error('this user has no home folder to keep it in. Set HOME or XDG_CACHE_HOME.')
  mkdirSync(RUNTIME.cacheDir(), { recursive: true })
  options.network ??= await probeNetwork(RUNTIME.cacheDir(), options)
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

/** conda-forge builds Node.js from its source, while the npm packages are a third party's copies. So it comes first. */
function nodeSource(cwd: string): Pick<Part, 'what' | 'install'> {
  const conda = findConda(cwd)
  const { nodeVersion } = RUNTIME
  if (conda) {
    const install: Part['install'] = (...where) => installWithConda(conda, `nodejs=${nodeVersion}`, ...where)
    return { what: `Node.js ${nodeVersion} from conda-forge`, install }
  }
  const pin = NODE_PINS[`${process.platform}-${process.arch}`]
  if (!pin)
    return {
      what: 'Node.js 24',
      install: () => Promise.reject(new Error(`npm has none for this platform. ${OWN_NODE}`)),
    }
  return {
    what: `Node.js ${pin.version} from npm (${pin.name})`,
    install: (...where) => installNodePackage(pin, ...where),
  }
}

async function installNodePackage(
  { name, ...pin }: (typeof NODE_PINS)[string],
  folder: string,
  options: Installing,
): Promise<void> {
  const npm = findNpm(options.cwd)
  if (!npm) throw new Error(`there is no npm on PATH. ${OWN_NODE}`)
  const download = `${folder}-download`
  await installWithNpm(npm, { [name]: pin }, download, options)
  // Only the program and its licence are kept, where conda would put them.
  const unpacked = join(download, 'node_modules', name)
  const node = join(folder, NODE_IN_CACHE)
  mkdirSync(dirname(node), { recursive: true })
  renameSync(join(unpacked, 'bin', basename(node)), node)
  renameSync(join(unpacked, 'LICENSE'), join(folder, 'LICENSE'))
  if (!starts(node))
    throw new Error(`it does not start here. On Linux it needs glibc 2.28, which Alpine lacks. ${OWN_NODE}`)
}

async function installIsolatedVm(folder: string, options: Installing): Promise<void> {
  const npm = findNpm(options.cwd)
  if (!npm) throw cordonError('setup-failed', 'The sandbox needs isolated-vm, and there is no npm on PATH to fetch it.')
  await installWithNpm(npm, ISOLATED_VM_PINS, folder, options)
}

function reasonOf(error: unknown): string {
  const { stderr = '' } = error as { stderr?: string }
  const lines = stderr.split('\n').filter((line) => line.trim() !== '')
  return lines.length > 0 ? lines.slice(0, 6).join('\n') : messageOf(error)
}
