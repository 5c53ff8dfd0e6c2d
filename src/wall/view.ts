// The file system that a command sees on Linux. It starts empty, and gains the system, the toolchains and the project.
// Each real folder comes through an overlay, which can hide files, and through which no socket of the host's answers.
import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { entriesOf, forceFolder, holds, isFolder, lstatOf, removeTree, runSystem, stampOf } from '../common/files.js'
import type { Repository } from '../git/repository.js'
import { realPath } from '../policy/folders.js'
import { unavailable } from './bubblewrap.js'
import { commandEnvironment, virtualEnvironments } from './environment.js'
import { obeyedPaths, userGitFiles } from './git/config.js'
import { configStandIns, REAL_OBJECTS, repositoryMask, trackedStandIns } from './git/view.js'
import { INSIDE } from './launch.js'
import { type Layout, submodulesOf } from './layout.js'
import { Mask, type StandIn } from './mask.js'
import { around, isOverlay, type Mount, mountArguments, takesWrites } from './mounts.js'
import { PRELUDE } from './prelude.js'
import { deniedOutside, secretsOutside, type WallRules, wallRules } from './rules.js'
import { type AnyPath, survey } from './survey.js'
import { deviceMounts, etcCopy, SYSTEM_FOLDERS } from './system.js'
import { makeTemporary } from './temporary.js'
import { findToolchains, type Toolchains } from './toolchains.js'
import type { WallOptions } from './types.js'

/** Leaves out each path that lies inside another. */
function outermost(paths: AnyPath[]): AnyPath[] {
  const all = new Set(paths)
  const isCovered = (path: string): boolean => path !== '/' && (all.has(dirname(path)) || isCovered(dirname(path)))
  return [...all].filter((path) => !isCovered(path.toString()))
}

export class View {
  private readonly folder = makeTemporary()
  private readonly masks = new Map<string, Mask>()
  private readonly files = join(this.folder, 'files')
  /** All that a command can write, but for the scratch folder. */
  readonly written = join(this.folder, 'written')
  readonly pipe = join(this.folder, 'pipe')
  readonly rules: WallRules
  /** Where the private temporary folder is mounted. */
  private readonly temporary: string
  /** The project's, and then those of its submodules that a command may commit to. */
  repositories: Repository[] = []
  private obeyed: string[] = []
  /** Two overlays may not share their folders. With a second set, a command need not wait for the last wall to come down. */
  private side = 0
  private readonly unmounted: Promise<unknown>[] = []
  private found?: { key: string; tools: Toolchains; env: Record<string, string> }
  private mounts: Mount[] = []
  private masked = new Set<AnyPath>()
  private standIns: StandIn[] = []
  private readonly indexes = new Map<string, number>()

  constructor(
    private readonly options: WallOptions,
    private readonly layout: Layout,
  ) {
    this.temporary = layout.layers.includes('/tmp') ? '/var/tmp' : '/tmp'
    const isShown = (path: string): boolean =>
      path === '/dev/null' ||
      this.mounts.some((mount) => isOverlay(mount) && mount.kind !== 'layer' && holds(mount.at, path))
    this.rules = wallRules(
      options.paths,
      layout,
      () => this.obeyed,
      (path) => isShown(path) || isShown(realPath(path)),
    )
    for (const folder of [this.files, this.written, join(this.folder, 'empty')]) mkdirSync(folder)
  }

  private own = (use: 'upper' | 'work' | 'private', at: string): string => {
    if (!this.indexes.has(at)) this.indexes.set(at, this.indexes.size)
    return join(this.written, use === 'private' ? use : `${use}-${this.side}`, String(this.indexes.get(at)))
  }

  /** Where the writes to one of the layout's layers are. */
  upper = (layer: string): string => this.own('upper', layer)

  /** The command's home and temporary folders. */
  get privateFolders(): string {
    return join(this.written, 'private')
  }

  /** Removes all that commands have written. */
  async empty(): Promise<void> {
    await Promise.all([`upper-${this.side}`, 'private'].map((name) => removeTree(join(this.written, name))))
  }

  /** Whether the last command's view lacked a real path from the start. */
  lacks = (path: string): boolean => this.masked.has(path) || path.includes('\uFFFD') || this.rules.hides(path)

  /** The text that the last command saw in place of a real file. */
  seen = (path: string): string | undefined => {
    const content = this.standIns.find((one) => one.path === path)?.content
    return content === undefined ? undefined : Buffer.from(content).toString('latin1')
  }

  /** Says when the last command's wall will be down, and its folders free. */
  freeAfter(done: Promise<unknown>): void {
    this.unmounted[this.side] = done.catch(() => {})
  }

  async remove(): Promise<void> {
    await Promise.all(this.unmounted)
    await removeTree(this.folder)
  }

  /** Brings the view up to date, and gives bubblewrap's arguments for it. `programs` are to be shown too. */
  async prepare(
    line: string,
    programs: string[],
    scratchIsFull: boolean,
  ): Promise<{ mounts: string[]; env: Record<string, string> }> {
    const { layout, options } = this
    if (this.mounts.every((mount) => !takesWrites(mount) || entriesOf(this.upper(mount.at)).length === 0))
      this.side = 1 - this.side
    await this.unmounted[this.side]
    const scratch = realPath(options.scratch)
    // A worktree's agent sees its own checkout, and not the one that it was made from.
    const others = [options.project, layout.repository?.commonDir.replace(/\/\.git(\/.*)?$/s, '')].flatMap((folder) =>
      folder &&
      ![layout.root, ...(folder === options.project ? [] : layout.writable)].some((top) => holds(top, folder)) &&
      !holds(folder, layout.home)
        ? realPath(folder)
        : [],
    )
    const closed = [...layout.state, ...others, realPath(homedir())]
    const { tools, env } = this.toolsFor(programs, scratch)
    const git = repositoryMask(layout)
    const [etc, devices] = await Promise.all([
      etcCopy(options.paths, options.pathsKey, closed),
      deviceMounts(),
      this.writeFiles(line),
    ])

    const mounts: Mount[] = [
      ...[...SYSTEM_FOLDERS.filter(isFolder), ...tools.shown].map(
        (at): Mount => ({
          at,
          kind: !isFolder(at) ? 'read-only bind' : tools.caches.includes(at) ? 'cache' : 'read-only',
        }),
      ),
      { at: '/etc', kind: 'read-only bind', from: etc },
      ...[layout.home, this.temporary, '/dev/shm'].map((at): Mount => ({ at, kind: 'private' })),
      ...layout.layers.map((at): Mount => ({ at, kind: 'layer' })),
      ...dependencyMounts(options),
      ...layout.borrowed.map((at): Mount => ({ at, kind: 'read-only bind' })),
      ...(git.objects ? [{ at: REAL_OBJECTS, kind: 'read-only bind', from: git.objects } as const] : []),
      { at: scratch, kind: scratchIsFull ? 'read-only bind' : 'bind' },
      { at: INSIDE, kind: 'read-only bind', from: this.files },
    ]
    const isDenied = ({ at, kind }: Mount): boolean =>
      (tools.shown.includes(at) || kind === 'read-only') && options.paths.denial(at, 'read') !== undefined
    this.mounts = mounts.filter((mount) => !isDenied(mount)).sort((a, b) => a.at.length - b.at.length)

    await this.updateMasks(tools, closed, git)
    // The last command may have removed or closed the folders that this one needs.
    const layer = layout.layers.find((top) => holds(top, layout.start)) ?? layout.root
    const [upper, way] = [this.upper(layer), relative(layer, layout.start)]
    if (way !== '' && lstatOf(join(upper, way.split('/')[0] as string))) forceFolder(upper, join(upper, way))
    forceFolder(scratch, scratch)
    const systemLinks = SYSTEM_FOLDERS.filter((path) => lstatOf(path)?.isSymbolicLink())
    const links = new Map([
      ['/var/tmp', '../tmp'],
      ...systemLinks.map((path) => [path, readlinkSync(path)] as const),
      ...tools.links,
      ...linksFromProject(options, layout, this.mounts),
    ])
    const settings = new Map([...tools.settings].filter(([path]) => !options.paths.denial(path, 'read')))
    const args = mountArguments(this.mounts, links, settings, {
      written: this.written,
      own: this.own,
      masks: this.masks,
      emptyFolder: join(this.folder, 'empty'),
      emptyFile: join(this.files, 'empty'),
    })
    // As root, a writable /proc would reach the kernel's settings. The other two would be memory that nothing measures.
    const readOnly = ['/proc', '/dev', '/'].flatMap((at) => ['--remount-ro', at])
    return { mounts: ['--proc', '/proc', ...devices, ...args, ...readOnly, '--chdir', layout.start], env }
  }

  /** Looks again only when the project may have gained a virtual environment or packages. */
  private toolsFor(programs: string[], scratch: string): { tools: Toolchains; env: Record<string, string> } {
    const { layout } = this
    const { env, project } = this.options
    const key = [...programs, stampOf(layout.start), stampOf(layout.root)].join('\0')
    if (this.found?.key === key) return this.found
    const untrusted = [scratch, ...(project ? [realPath(project)] : [])]
    const tools = findToolchains(layout, env, { untrusted, programs, environments: virtualEnvironments(layout) })
    const places = { path: tools.path, home: layout.home, temporary: this.temporary, gitFiles: INSIDE }
    this.found = { key, tools, env: commandEnvironment(layout, env, places) }
    return this.found
  }

  private async writeFiles(line: string): Promise<void> {
    writeFileSync(join(this.files, 'command'), line)
    if (lstatOf(this.pipe)) return
    const gitFiles = await userGitFiles(this.layout, this.options.env, INSIDE)
    for (const [name, text] of Object.entries({ prelude: PRELUDE, empty: '', ...gitFiles }))
      writeFileSync(join(this.files, name), text)
    await runSystem('mkfifo', this.pipe)
  }

  private async updateMasks(
    tools: Toolchains,
    closed: string[],
    git: ReturnType<typeof repositoryMask>,
  ): Promise<void> {
    const { layout, options, mounts } = this
    const places = [layout, ...layout.added]
    const hides = (path: string): boolean => layout.state.includes(path) || this.rules.hides(path)
    const key = [options.pathsKey, layout.cwd, ...layout.state.filter((folder) => holds(layout.root, folder))]
    const found = await Promise.all(layout.layers.map((layer) => survey(key.join('\0'), layer, hides)))
    const secrets = found.flatMap((one) => one.hidden)
    const configs = found.flatMap((one) => one.configs)
    if (secrets.some((path) => layout.layers.includes(path as string)))
      throw unavailable(`${layout.root} cannot be read.`)
    const shown = mounts.filter((mount) => isOverlay(mount) && mount.kind !== 'layer').map(({ at }) => at)
    const outside = [
      ...tools.hidden,
      ...closed,
      ...(await secretsOutside(tools.unknown)),
      ...(await deniedOutside(options, layout, shown)),
    ]
    const hidden = [...secrets, ...configs, ...outside, ...git.hidden]
    const writesBack = options.writes === 'project'
    const repositories = places.flatMap(({ repository }) => repository ?? [])
    this.repositories = repositories.flatMap((one) => [one, ...(writesBack ? submodulesOf(one, configs) : [])])
    this.obeyed = writesBack ? (await Promise.all(repositories.map(obeyedPaths))).flat() : []
    const tracked = await Promise.all(
      places.map((place) => trackedStandIns({ ...layout, ...place }, secrets, options.notice)),
    )
    this.masked = new Set(hidden)
    this.standIns = [...git.standIns, ...(await configStandIns(configs, layout.root, options.paths)), ...tracked.flat()]

    // Each overlay has a mask of its own: the project may lie inside a folder that an outer one hides.
    for (const mount of mounts.filter(isOverlay)) {
      const isIts = (path: AnyPath): boolean => around(mounts, path.toString()) === mount
      const its = outermost(
        mount.from ? await hiddenInDependency(mount.from, options, layout, this.rules) : hidden.filter(isIts),
      )
      const mountPoints = mounts
        .filter(({ at }) => isIts(at) && its.some((path) => holds(path.toString(), at)))
        .map(({ at, from }): StandIn => ({ path: at, kind: lstatOf(from ?? at)?.isFile() ? 'file' : 'folder' }))
      const standIns = [...mountPoints, ...this.standIns.filter(({ path }) => isIts(path))]
      if (!this.masks.has(mount.at) && its.length + standIns.length > 0)
        this.masks.set(mount.at, new Mask(join(this.folder, `mask-${this.masks.size}`)))
      await this.masks.get(mount.at)?.update(its, standIns)
    }
  }
}

// A worktree's view of the project's installed dependencies. Each folder is mounted at its place in the worktree, so a
// workspace's links lead to the worktree's packages. Writes go to an overlay, since test runners keep caches there,
// and are thrown away with it.

/** bubblewrap takes only so many arguments. */
const MAX_LINKS = 500

/** Either end may have been swapped for a link since the worktree was made. */
function dependencyMounts({ loans, paths }: WallOptions): Mount[] {
  return (loans?.dependencies ?? [])
    .filter(({ at, from }) => [at, from].every((folder) => isFolder(folder) && realPath(folder) === folder))
    .filter(({ from }) => !paths.denial(from, 'read'))
    .map(({ at, from }) => ({ at, from, kind: 'cache' }))
}

/** By real paths. The key leaves the worktree's own path out, so that all of a run's share one walk. */
async function hiddenInDependency(
  from: string,
  { pathsKey }: WallOptions,
  { root }: Layout,
  rules: WallRules,
): Promise<AnyPath[]> {
  const { hidden, configs } = await survey(pathsKey.replaceAll(root, ''), from, rules.hides)
  return [...hidden, ...configs]
}

/** A virtual environment's scripts and editable installs name the project by its path. These lead on to the worktree. */
function linksFromProject({ project, loans }: WallOptions, { root }: Layout, mounts: Mount[]): [string, string][] {
  if (project === undefined || !loans?.dependencies.length) return []
  return entriesOf(root)
    .toSorted((left, right) => Number(right.isDirectory()) - Number(left.isDirectory()))
    .slice(0, MAX_LINKS)
    .map(({ name }): [string, string] => [join(project, name), join(root, name)])
    .filter(([link]) => !mounts.some(({ at }) => holds(link, at)))
}
