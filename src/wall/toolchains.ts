// Which folders outside the system hold the operator's tools. Many lie in the home folder, beside keys and logins, so a
// folder is shown only when it is known to be a toolchain's, and then only those parts that are. The project has no say:
// no PATH entry or link inside it is followed, but for a virtual environment's way to a real Python.
import { readlinkSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, resolve } from 'node:path'
import { entriesOf, holds, isFolder, lstatOf, stampOf, textOf } from '../common/files.js'
import { realPath } from '../policy/folders.js'
import { isSecret } from '../policy/guarded-names.js'
import { withoutLogins } from './git/config.js'
import type { Layout } from './layout.js'
import { SYSTEM_FOLDERS } from './system.js'

export interface Toolchains {
  /** Real files and folders to show. */
  shown: string[]
  /** Those of `shown` that a tool must be able to write to. The writes are thrown away. */
  caches: string[]
  hidden: string[]
  /** Folders that are shown only because PATH leads there. They may hold anything, so they are searched for secrets. */
  unknown: string[]
  /** The links on the way to them, and their targets. */
  links: Map<string, string>
  /** Settings that a tool needs, less their credentials. */
  settings: Map<string, string>
  /** Variables that say where each is, for a command whose home folder has another path. */
  places: Record<string, string>
  /** What remains of the operator's PATH. */
  path: string[]
}

interface Manager {
  /** It is in use when one of these is on PATH. */
  programs: string[]
  variable?: string
  /** Its usual places, from the home folder. */
  places: string[]
  parts: string[]
  caches?: string[]
  settings?: string[]
}

const VERSIONS = ['bin', 'libexec', 'shims', 'versions', 'version', 'plugins', 'pyenv.d', 'rbenv.d']
const MANAGERS: Manager[] = [
  {
    programs: ['cargo'],
    variable: 'CARGO_HOME',
    places: ['.cargo'],
    parts: [],
    caches: ['registry', 'git'],
    settings: ['config.toml', 'config'],
  },
  { programs: ['rustup'], variable: 'RUSTUP_HOME', places: ['.rustup'], parts: [], caches: ['.'] },
  { programs: ['go'], variable: 'GOPATH', places: ['go'], parts: [], caches: ['pkg/mod'] },
  { programs: ['go'], variable: 'GOMODCACHE', places: [], parts: [], caches: ['.'] },
  { programs: ['pyenv'], variable: 'PYENV_ROOT', places: ['.pyenv'], parts: VERSIONS },
  { programs: ['rbenv'], variable: 'RBENV_ROOT', places: ['.rbenv'], parts: VERSIONS },
  { programs: ['nodenv'], variable: 'NODENV_ROOT', places: ['.nodenv'], parts: VERSIONS },
  { programs: ['uv'], variable: 'UV_PYTHON_INSTALL_DIR', places: ['.local/share/uv/python'], parts: ['.'] },
  {
    programs: ['asdf'],
    variable: 'ASDF_DATA_DIR',
    places: ['.asdf'],
    parts: ['bin', 'lib', 'shims', 'installs', 'plugins'],
  },
  { programs: ['asdf', 'mise'], places: ['.tool-versions'], parts: ['.'] },
  {
    programs: ['mise'],
    variable: 'MISE_DATA_DIR',
    places: ['.local/share/mise'],
    parts: ['installs', 'shims', 'plugins'],
  },
  { programs: ['volta'], variable: 'VOLTA_HOME', places: ['.volta'], parts: ['bin', 'tools'] },
  { programs: ['corepack'], variable: 'COREPACK_HOME', places: ['.cache/node/corepack'], parts: [], caches: ['.'] },
  { programs: ['pnpm'], variable: 'PNPM_HOME', places: ['.local/share/pnpm'], parts: ['.'] },
  { programs: ['poetry'], places: ['.cache/pypoetry/virtualenvs'], parts: ['.'] },
  { programs: ['java'], variable: 'JAVA_HOME', places: [], parts: ['.'] },
  { programs: ['java'], places: ['.m2'], parts: [], caches: ['repository', 'wrapper'] },
  {
    programs: ['java'],
    variable: 'GRADLE_USER_HOME',
    places: ['.gradle'],
    parts: [],
    caches: ['caches/modules-2', 'wrapper'],
  },
  { programs: ['dotnet'], places: ['.nuget'], parts: [], caches: ['packages'] },
  { programs: ['ghc'], places: ['.ghcup'], parts: ['bin', 'ghc'] },
  { programs: ['node'], variable: 'PLAYWRIGHT_BROWSERS_PATH', places: ['.cache/ms-playwright'], parts: ['.'] },
]

/** The variables that say where a toolchain is. */
export const TOOLCHAIN_VARIABLES = MANAGERS.flatMap(({ variable }) => variable ?? [])

/** A folder that holds one of these is one tool's installation, and nothing else. */
const INSTALLATIONS = [
  'conda-meta',
  'pyvenv.cfg',
  'pkg/tool',
  'lib/jvm.cfg',
  'include/node',
  'lib/rustlib',
  'Cellar',
  'shared/Microsoft.NETCore.App',
]
/** Where an installation keeps logins. */
const LOGINS = [
  '.condarc',
  'condarc',
  '.mambarc',
  'etc/npmrc',
  'pip.conf',
  'conda-meta/state',
  'conda-meta/history',
  'pkgs',
  'var',
]
/** Private to each wall, or the kernel's. */
const NEVER = /^\/(proc|sys|dev|etc)(\/|$)|^\/(tmp|var|var\/tmp|run|home|mnt|media|srv|opt)?$/

const inSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => holds(folder, path))
const exists = (path: string): boolean => lstatOf(path) !== undefined

const systemLinks = new Map<string, { stamp: string; links: string[] }>()

/** A folder such as /usr/bin holds hundreds of links, and the few that matter lead to /opt or the home folder. */
function linksOutOfSystem(folder: string): string[] {
  const stamp = stampOf(folder)
  if (systemLinks.get(folder)?.stamp !== stamp) {
    const all = entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? `${folder}/${entry.name}` : []))
    systemLinks.set(folder, { stamp, links: all.filter((link) => !inSystem(realPath(link))) })
  }
  return systemLinks.get(folder)?.links ?? []
}

class Finder implements Toolchains {
  shown: string[] = []
  caches: string[] = []
  hidden: string[] = []
  unknown: string[] = []
  links = new Map<string, string>()
  settings = new Map<string, string>()
  places: Record<string, string> = {}
  path: string[] = []

  constructor(
    private readonly home: string,
    /** Folders that an agent or the project's author could have filled. */
    private readonly untrusted: string[],
  ) {}

  private isUntrusted = (path: string): boolean => this.untrusted.some((folder) => holds(folder, path))

  /** Whether a folder is too wide to be a toolchain's. */
  private isWide(path: string): boolean {
    const shared = ['.local', '.local/share', '.local/state', '.config', '.cache'].map((name) => join(this.home, name))
    return NEVER.test(path) || [...shared, ...this.untrusted].some((folder) => holds(path, folder))
  }

  /** Where a path leads, link by link, unless that is through the project or nowhere. */
  private follow(path: string, links = this.links): string | undefined {
    const rest = path.split('/').reverse()
    let at = '/'
    for (let hops = 0; rest.length > 0; ) {
      const next = join(at, rest.pop() as string)
      const stats = lstatOf(next)
      if (!stats || this.isUntrusted(next) || hops > 40) return undefined
      if (stats.isSymbolicLink()) {
        const target = readlinkSync(next)
        links.set(next, target)
        rest.push(...target.split('/').reverse())
        at = isAbsolute(target) ? '/' : at
        hops++
      } else at = next
    }
    return at
  }

  private show(path: string): string | undefined {
    const real = this.follow(path)
    if (real === undefined || this.isWide(real) || isSecret(real)) return undefined
    if (!isFolder(real) && !lstatOf(real)?.isFile()) return undefined
    if (![...SYSTEM_FOLDERS, ...this.shown].some((folder) => holds(folder, real))) this.shown.push(real)
    return real
  }

  /** Shows what the programs in `prefix/bin` need beside themselves. */
  private showPrefix(prefix: string): void {
    if (inSystem(prefix) || holds(prefix, this.home)) return
    const isWhole = dirname(prefix) === '/opt' || INSTALLATIONS.some((mark) => exists(join(prefix, mark)))
    if (isWhole && this.show(prefix)) {
      const secrets = entriesOf(prefix).flatMap(({ name }) => (isSecret(name) ? name : []))
      this.hidden.push(...[...LOGINS, ...secrets].map((name) => join(prefix, name)).filter(exists))
      this.showPython(prefix)
    } else if (/^\.(pyenv|rbenv|nodenv)$/.test(basename(prefix)))
      for (const part of VERSIONS) this.show(join(prefix, part))
    else
      for (const part of ['lib', 'lib64', 'libexec', 'include']) this.unknown.push(this.show(join(prefix, part)) ?? '')
  }

  /** Shows the Python that a virtual environment was made from, if it is one. */
  showPython(environment: string): void {
    if (!exists(join(environment, 'pyvenv.cfg'))) return
    let python = join(environment, 'bin/python')
    for (let hops = 0; hops < 8 && holds(environment, python) && lstatOf(python)?.isSymbolicLink(); hops++)
      python = resolve(dirname(python), readlinkSync(python))
    const home = /^home *= *(\/.*?)\r?$/m.exec(textOf(join(environment, 'pyvenv.cfg')) ?? '')?.[1]
    for (const program of [python, join(home ?? '/', 'python3')]) {
      const real = this.follow(program, new Map()) ?? ''
      const lib = join(real, '../../lib')
      if (!/\/bin\/(python|pypy)[\d.]*t?$/.test(real)) continue
      const libraries = entriesOf(lib).filter(({ name }) => exists(join(lib, name, 'os.py')))
      if (libraries.length === 0) continue
      // The home folder's own `lib` may hold anything.
      const parts = holds(dirname(lib), this.home) ? libraries.map(({ name }) => name) : ['.', '../include']
      for (const path of [program, ...parts.map((part) => join(lib, part))]) this.show(path)
    }
  }

  /** Shows a program that a link on PATH leads to, with its package if it is part of one. */
  showProgram(path: string): void {
    const real = this.follow(path)
    if (real === undefined || inSystem(real)) return
    const stats = lstatOf(real)
    if (!stats?.isFile() || !(stats.mode & 0o111)) return
    const within = /^(\/opt\/[^/]+)\/|^(.*?\/node_modules)\//s.exec(real)
    if (within?.[1]) this.showPrefix(within[1])
    else if (within?.[2]) this.show(within[2])
    else if (/^(bin|libexec)$/.test(basename(dirname(real)))) this.showPrefix(dirname(dirname(real)))
    this.show(real)
  }

  addToPath(entry: string): void {
    if (this.isUntrusted(entry) || this.isUntrusted(realPath(entry))) return void this.path.push(entry)
    const folder = this.show(entry)
    if (folder === undefined) return
    this.path.push(entry)
    if (inSystem(folder)) {
      for (const path of linksOutOfSystem(folder)) this.showProgram(path)
      return
    }
    this.unknown.push(folder)
    const isForPrograms = /^(\.?s?bin|shims|condabin)$/.test(basename(folder))
    if (isForPrograms) this.showPrefix(dirname(folder))
    if (/\/node_modules\/\.bin$/.test(folder)) this.show(dirname(folder))
    const isOwn =
      !isForPrograms && holds(this.home, folder) && !INSTALLATIONS.some((mark) => exists(join(folder, mark)))
    for (const one of entriesOf(folder)) {
      const path = join(folder, one.name)
      // Of a folder such as ~/scripts or ~/Downloads, only the programs are shown.
      const isData = isOwn && (one.isDirectory() || !((lstatOf(path)?.mode ?? 0) & 0o111))
      if (isData) this.hidden.push(path)
      else if (one.isSymbolicLink()) this.showProgram(path)
      else if (basename(dirname(folder)) === '.local' && (lstatOf(path)?.size ?? 0) < 4096) {
        // pip and pipx write small scripts that name an interpreter elsewhere.
        const interpreter = /^#!(\/\S+)\/bin\/python/.exec(textOf(path) ?? '')?.[1]
        if (interpreter && exists(join(interpreter, 'pyvenv.cfg'))) this.showPrefix(interpreter)
      }
    }
  }

  addManager({ programs, variable, places, parts, caches = [], settings = [] }: Manager, env: NodeJS.ProcessEnv): void {
    if (!programs.some((name) => this.path.some((folder) => !this.isUntrusted(folder) && exists(join(folder, name)))))
      return
    const named = env[variable ?? '']?.split(':').filter(isAbsolute)
    for (const place of named?.length ? named : places.map((name) => join(this.home, name))) {
      if (variable && exists(place)) this.places[variable] ??= place
      for (const part of parts) this.show(join(place, part))
      this.caches.push(...caches.flatMap((part) => this.show(join(place, part)) ?? []))
      // Such a folder may lie in the system, as it does in Rust's container image.
      this.hidden.push(...['credentials', 'credentials.toml'].map((name) => join(realPath(place), name)).filter(exists))
      for (const name of settings) {
        const lines = textOf(this.follow(join(place, name)) ?? '')?.split(/^(?=\s*\[)/m)
        const kept = lines?.filter((table) => /^\s*\[(source|registries|build|target|profile|alias|net)\b/.test(table))
        const text = kept?.join('').replace(/^.*(token|secret|passw|credential).*$/gim, '')
        if (text) this.settings.set(join(realPath(place), name), withoutLogins(text))
      }
    }
  }
}

const found = new Map<string, { at: number; finder: Finder }>()
const FRESH_MS = 60_000

/** `programs` are to be shown beside those on PATH. `environments` are the project's virtual ones. */
export function findToolchains(
  { home, layers }: Layout,
  env: NodeJS.ProcessEnv,
  { untrusted, programs, environments }: Record<'untrusted' | 'programs' | 'environments', string[]>,
): Toolchains {
  const key = JSON.stringify([home, layers, untrusted, env.PATH, TOOLCHAIN_VARIABLES.map((name) => env[name])])
  for (const [old, { at }] of found) if (Date.now() - at > FRESH_MS) found.delete(old)
  let base = found.get(key)?.finder
  if (!base) {
    base = new Finder(home, [...layers, ...untrusted])
    const entries = [...(env.PATH ?? '').split(':').filter(isAbsolute), '/usr/bin', '/bin']
    for (const entry of new Set(entries.map((one) => resolve(one)))) base.addToPath(entry)
    for (const manager of MANAGERS) base.addManager(manager, env)
    found.set(key, { at: Date.now(), finder: base })
  }
  const own = new Finder(home, [...layers, ...untrusted])
  Object.assign(own, { shown: [...base.shown], hidden: [...base.hidden], links: new Map(base.links) })
  for (const program of programs) own.showProgram(program)
  for (const environment of environments) own.showPython(environment)
  const outermost = own.shown.filter((path) => !own.shown.some((other) => other !== path && holds(other, path)))
  const shown = [...new Set([...outermost, ...base.caches])]
  const { caches, settings, places, path } = base
  const unknown = [...new Set(base.unknown)].filter((folder) => shown.includes(folder))
  return { shown, unknown, hidden: own.hidden, links: own.links, caches, settings, places, path }
}
