// The file system that a command sees on Linux. It starts empty, and gains the system, the toolchains and the project.
// Each real folder comes through an overlay, which can hide files, and through which no socket of the host's answers.
import { mkdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { realPath } from '../policy/folders.js'
import { unavailable } from './bubblewrap.js'
import type { WallOptions } from './contract.js'
import { commandEnvironment, virtualEnvironments } from './environment.js'
import { entriesOf, forceFolder, holds, isFolder, lstatOf, makeRoom, removeTree, runSystem, stampOf } from './files.js'
import { obeyedPaths, userGitFiles } from './git-config.js'
import { configStandIns, REAL_OBJECTS, repositoryMask, trackedStandIns } from './git-view.js'
import { INSIDE } from './launch.js'
import { type Layout, type Repository, submodulesOf } from './layout.js'
import { Mask, type StandIn } from './mask.js'
import { deniedOutside, secretsOutside, type WallRules, wallRules } from './rules.js'
import { type AnyPath, survey } from './survey.js'
import { deviceMounts, etcCopy, mountPoints, SYSTEM_FOLDERS } from './system.js'
import { makeTemporary } from './temporary.js'
import { findToolchains, type Toolchains } from './toolchains.js'

// An overlay cannot rename a folder that lies in a lower layer. `mv` then copies, but `git mv` gives up.
const PRELUDE = `git() {
  if [ "$1" = mv ]; then
    local name
    for name in "\${@:2:$#-2}"; do
      name=\${name%/}
      [ -d "$name" ] && [ ! -L "$name" ] && mv -T -- "$name" "$name.$$" && mv -T -- "$name.$$" "$name"
    done
  fi
  command git "$@"
}`

interface Mount {
  at: string
  /** `layer` and `cache` take writes, which go to the view. `private` is a folder of the wall's own. */
  kind: 'layer' | 'cache' | 'read-only' | 'private' | 'bind' | 'read-only bind'
  from?: string
}

/** Leaves out each path that lies inside another. */
function outermost(paths: AnyPath[]): AnyPath[] {
  const all = new Set(paths)
  const isCovered = (path: string): boolean => path !== '/' && (all.has(dirname(path)) || isCovered(dirname(path)))
  return [...all].filter((path) => !isCovered(path.toString()))
}

export class View {
  private readonly folder = makeTemporary()
  private readonly mask = new Mask(join(this.folder, 'mask'))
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
      path === '/dev/null' || this.mounts.some(({ at, kind }) => /read-only$|cache/.test(kind) && holds(at, path))
    this.rules = wallRules(
      options.paths,
      layout,
      () => this.obeyed,
      (path) => isShown(path) || isShown(realPath(path)),
    )
    for (const folder of [this.files, this.written, join(this.folder, 'empty')]) mkdirSync(folder)
  }

  private own(kind: string, at: string): string {
    if (!this.indexes.has(at)) this.indexes.set(at, this.indexes.size)
    return join(this.written, kind, String(this.indexes.get(at)))
  }

  /** Where the writes to one of the layout's layers are. */
  upper = (layer: string): string => this.own(`upper-${this.side}`, layer)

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
    if (this.mounts.every(({ at, kind }) => !/layer|cache/.test(kind) || entriesOf(this.upper(at)).length === 0))
      this.side = 1 - this.side
    await this.unmounted[this.side]
    const scratch = realPath(options.scratch)
    // A worktree's agent sees its own checkout, and not the one that it was made from.
    const others = [options.project, layout.repository?.commonDir.replace(/\/\.git(\/.*)?$/s, '')].flatMap((folder) =>
      folder && !holds(layout.root, folder) && !holds(folder, layout.home) ? realPath(folder) : [],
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
      ...layout.borrowed.map((at): Mount => ({ at, kind: 'read-only bind' })),
      ...(git.objects ? [{ at: REAL_OBJECTS, kind: 'read-only bind', from: git.objects } as const] : []),
      { at: scratch, kind: scratchIsFull ? 'read-only bind' : 'bind' },
      { at: INSIDE, kind: 'read-only bind', from: this.files },
    ]
    const isDenied = ({ at, kind }: Mount): boolean =>
      (tools.shown.includes(at) || kind === 'read-only') && options.paths.denial(at, 'read') !== undefined
    this.mounts = mounts.filter((mount) => !isDenied(mount)).sort((a, b) => a.at.length - b.at.length)

    const hidden = await this.updateMask(tools, closed, git)
    const args = this.arguments(tools, hidden)
    // As root, a writable /proc would reach the kernel's settings. The other two would be memory that nothing measures.
    const readOnly = ['/proc', '/dev', '/'].flatMap((at) => ['--remount-ro', at])
    return { mounts: ['--proc', '/proc', ...devices, ...args, ...readOnly, '--chdir', layout.cwd], env }
  }

  /** Looks again only when the project may have gained a virtual environment or packages. */
  private toolsFor(programs: string[], scratch: string): { tools: Toolchains; env: Record<string, string> } {
    const { layout } = this
    const { env, project } = this.options
    const key = [...programs, stampOf(layout.cwd), stampOf(layout.root)].join('\0')
    if (this.found?.key === key) return this.found
    const untrusted = [scratch, ...(project ? [realPath(project)] : [])]
    const tools = findToolchains(layout, { env, untrusted, programs, environments: virtualEnvironments(layout) })
    const places = { path: tools.path, home: layout.home, temporary: this.temporary, gitFiles: INSIDE }
    this.found = { key, tools, env: commandEnvironment(layout, { env, ...places }) }
    return this.found
  }

  private async writeFiles(line: string): Promise<void> {
    writeFileSync(join(this.files, 'command'), line)
    if (lstatOf(this.pipe)) return
    const gitFiles = await userGitFiles(this.layout, this.options.env, INSIDE)
    for (const [name, text] of Object.entries({ prelude: PRELUDE, ...gitFiles }))
      writeFileSync(join(this.files, name), text)
    await runSystem('mkfifo', this.pipe)
  }

  /** The mount that a path lies in, leaving aside one at that very path. */
  private around = (path: string): Mount | undefined => this.mounts.findLast(({ at }) => at !== path && holds(at, path))

  private async updateMask(
    tools: Toolchains,
    closed: string[],
    git: ReturnType<typeof repositoryMask>,
  ): Promise<AnyPath[]> {
    const { layout, options } = this
    const { repository } = layout
    const hides = (path: string): boolean => layout.state.includes(path) || this.rules.hides(path)
    const key = [options.pathsKey, layout.cwd, ...layout.state.filter((folder) => holds(layout.root, folder))].join(
      '\0',
    )
    const found = await Promise.all(layout.layers.map((layer) => survey(key, layer, hides)))
    const secrets = found.flatMap((one) => one.hidden)
    const configs = found.flatMap((one) => one.configs)
    if (secrets.some((path) => layout.layers.includes(path as string)))
      throw unavailable(`${layout.root} cannot be read.`)

    const shown = this.mounts.filter(({ kind }) => kind === 'read-only' || kind === 'cache').map(({ at }) => at)
    const isOverlaid = (path: string): boolean => /^(layer|cache|read-only)$/.test(this.around(path)?.kind ?? '')
    const outside = [
      ...tools.hidden,
      ...closed,
      ...(await secretsOutside(tools.unknown)),
      ...(await deniedOutside(options, layout, shown)),
    ].filter((path) => isOverlaid(path.toString()))
    const hidden = outermost([
      ...secrets,
      ...configs,
      ...outside.filter(
        (path) => !holds(path.toString(), layout.root) || this.around(path.toString())?.kind !== 'layer',
      ),
      ...git.hidden,
    ])

    const committed = await trackedStandIns(layout, secrets, options.notice)
    this.repositories = repository
      ? [repository, ...(options.writes === 'project' ? submodulesOf(repository, configs) : [])]
      : []
    this.obeyed = repository && options.writes === 'project' ? await obeyedPaths(repository) : []
    const covered = this.mounts.filter(({ at }) => isOverlaid(at) && hidden.some((path) => holds(path.toString(), at)))
    this.masked = new Set(hidden)
    this.standIns = [
      ...covered.map(
        ({ at, from }): StandIn => ({ path: at, kind: lstatOf(from ?? at)?.isFile() ? 'file' : 'folder' }),
      ),
      ...git.standIns,
      ...(await configStandIns(configs, layout.root, options.paths)),
      ...committed,
    ]
    await this.mask.update(hidden, this.standIns)
    return hidden
  }

  /**
   * bubblewrap follows links as it makes mount points, with the host's files in reach. In a folder that the last command
   * could write, the host therefore lays out the way itself. Returns where `path` is on the host, if it is in one.
   */
  private inPrivate(path: string): { top: string; path: string } | undefined {
    const parent = this.around(path)
    const top = parent?.kind === 'private' ? this.own('private', parent.at) : undefined
    return parent && top ? { top, path: join(top, relative(parent.at, path)) } : undefined
  }

  private arguments(tools: Toolchains, hidden: AnyPath[]): string[] {
    const busy = mountPoints()
    const args = this.mounts.flatMap((mount) => {
      const { at, kind, from = at } = mount
      const place = this.inPrivate(at)
      if (place && kind !== 'private' && !isFolder(from)) makeRoom(place.top, place.path)
      else if (place) forceFolder(place.top, place.path)
      const parent = this.around(at)
      if (
        parent?.kind === 'layer' &&
        lstatOf(join(this.upper(parent.at), relative(parent.at, at).split('/')[0] as string))
      )
        forceFolder(this.upper(parent.at), join(this.upper(parent.at), relative(parent.at, at)))
      if (kind === 'bind') return ['--bind', from, at]
      if (kind === 'read-only bind') return ['--ro-bind', from, at]
      if (kind === 'private') {
        forceFolder(this.written, this.own('private', at))
        return ['--bind', this.own('private', at), at]
      }
      const inner = busy.find((point) => point !== at && holds(at, point))
      return inner === undefined ? this.overlay(mount) : this.withoutOverlay(mount, inner, hidden)
    })
    if (!this.mounts.some(({ at }) => holds('/var/tmp', at) || holds(at, '/var/tmp')))
      args.push('--symlink', '../tmp', '/var/tmp')
    const systemLinks = SYSTEM_FOLDERS.filter((path) => lstatOf(path)?.isSymbolicLink())
    for (const [path, target] of new Map([
      ...systemLinks.map((path) => [path, readlinkSync(path)] as const),
      ...tools.links,
    ])) {
      const place = this.inPrivate(path)
      if (place) {
        makeRoom(place.top, place.path)
        symlinkSync(target, place.path)
      } else if (!this.around(path) && !/^\/(proc|dev)\//.test(path)) args.push('--symlink', target, path)
    }
    for (const [path, text] of tools.settings) {
      const place = this.options.paths.denial(path, 'read') ? undefined : this.inPrivate(path)
      if (!place || lstatOf(place.path)) continue
      makeRoom(place.top, place.path)
      writeFileSync(place.path, text)
    }
    return args
  }

  private overlay({ at, kind }: Mount): string[] {
    const masks = this.mask.over(at)
    const lower = [at, ...(masks.length > 0 ? masks : [join(this.folder, 'empty')])].flatMap((path) => [
      '--overlay-src',
      path,
    ])
    if (kind === 'read-only') return [...lower, '--ro-overlay', at]
    const folders = [this.upper(at), this.own(`work-${this.side}`, at)]
    for (const folder of folders) forceFolder(this.written, folder)
    return [...lower, '--overlay', ...folders, at]
  }

  private withoutOverlay({ at, kind }: Mount, inner: string, hidden: AnyPath[]): string[] {
    if (kind === 'layer')
      throw unavailable(
        `another file system is mounted inside the project, at ${inner}. Unmount it, or run in a clone.`,
      )
    const empty = join(this.folder, 'empty')
    const covers = hidden
      .map(String)
      .filter((path) => this.around(path)?.at === at && !this.mounts.some((one) => one.at === path))
    return [
      '--ro-bind',
      at,
      at,
      ...covers.flatMap((path) => ['--ro-bind', isFolder(path) ? empty : join(this.files, 'prelude'), path]),
    ]
  }
}
