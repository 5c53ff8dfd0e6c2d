// Finds what must be hidden in a folder, at any depth, before every command: a secret may have appeared since the last.
// The first walk reads every folder. Later ones read only those whose time has changed, and in a large project only
// those of which the kernel has reported a change.
import { type Dirent, type FSWatcher, readdirSync, statfsSync, watch } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { lstatOf, pacer, textOf } from '../common/files.js'

/** A path whose name is not UTF-8 can be given only in bytes. */
export type AnyPath = string | Buffer

interface Findings {
  hidden: AnyPath[]
  /** Git's configuration files, of the project and of repositories inside it. */
  configs: string[]
}

interface Folder extends Findings {
  stamp: string
  inGit: boolean
  children: string[]
  watcher?: FSWatcher
}

/** In a git folder, these hold nothing to hide, and a branch may bear any name. */
const GIT_STORES = new Set(['objects', 'refs', 'logs', 'lfs', 'rr-cache'])
/** ext4, XFS, Btrfs, tmpfs, F2FS and ZFS. Others may change without this kernel knowing. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0xf2f52010, 0x2fc12fc1]
const WORTH_WATCHING = 200
/** The kernel drops reports when 16,384 are waiting, and Node.js does not say so. */
const TRUSTED_REPORTS = 1000
const TRUSTED_MS = 10_000
const IDLE_MS = 60_000

let reports = 0
let watchers = 0
/** The user's editor needs watches too. */
const watchBudget = (): number => Math.min(20_000, Number(textOf('/proc/sys/fs/inotify/max_user_watches') ?? 0) / 4)

class Survey {
  private readonly folders = new Map<string, Folder>()
  private readonly reported = new Set<string>()
  private watching: 'not yet' | 'yes' | 'cannot' = 'not yet'
  private checked = { at: 0, reports: 0 }
  private findings?: Findings
  private last: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly top: string,
    private readonly hides: (path: string) => boolean,
  ) {}

  refresh(): Promise<Findings> {
    const next = this.last.then(() => this.update())
    this.last = next.catch(() => this.forget(this.top))
    return next
  }

  private async update(): Promise<Findings> {
    if (this.watching === 'not yet' && this.folders.size > WORTH_WATCHING) await this.startWatching()
    // A whole turn of the event loop delivers every report of a change made before now.
    if (this.watching === 'yes') await setImmediate().then(() => setImmediate())
    const { at, reports: before } = this.checked
    const trusted = this.watching === 'yes' && reports - before < TRUSTED_REPORTS && Date.now() - at < TRUSTED_MS
    if (!trusted) this.checked = { at: Date.now(), reports }
    const queue = [this.top, ...this.reported]
    for (const path of this.reported) Object.assign(this.folders.get(path) ?? {}, { stamp: '' })
    this.reported.clear()
    const pace = pacer()
    const seen = new Set<string>()
    for (let path = queue.pop(); path !== undefined; path = queue.pop()) {
      if (seen.has(path) || !(path === this.top || this.folders.has(path))) continue
      seen.add(path)
      const changed = this.visit(path)
      if (changed || !trusted) for (const child of this.folders.get(path)?.children ?? []) queue.push(child)
      const pause = pace()
      if (pause) await pause
    }
    const all = this.findings ? [] : [...this.folders.values()]
    this.findings ??= { hidden: all.flatMap(({ hidden }) => hidden), configs: all.flatMap(({ configs }) => configs) }
    return this.findings
  }

  /** Reads one folder again if it has changed, and says whether it had. */
  private visit(path: string): boolean {
    const stats = lstatOf(path)
    const stamp = stats ? `${stats.ino} ${stats.ctimeMs}` : 'absent'
    const known = this.folders.get(path)
    if (known?.stamp === stamp) return false
    // A second change within one tick of the file system's clock would leave the time as it is.
    const isSettled = !stats || Date.now() - stats.ctimeMs > (stats.ctimeMs % 1000 === 0 ? 2000 : 20)
    const folder: Folder = { stamp: isSettled ? stamp : '', inGit: false, children: [], hidden: [], configs: [] }
    if (stats?.isDirectory()) {
      if (this.watching === 'yes') this.watch(path, folder)
      this.read(path, folder, known?.inGit === true)
    }
    this.unwatch(known)
    this.folders.set(path, folder)
    const kept = new Set(folder.children)
    for (const child of known?.children ?? []) if (!kept.has(child)) this.forget(child)
    for (const child of folder.children.filter((one) => !this.folders.has(one)))
      this.folders.set(child, { stamp: '', inGit: folder.inGit, children: [], hidden: [], configs: [] })
    if (`${known?.hidden}\0${known?.configs}` !== `${folder.hidden}\0${folder.configs}`) this.findings = undefined
    return true
  }

  private read(path: string, folder: Folder, inGit: boolean): void {
    let entries: Dirent[]
    try {
      entries = readdirSync(path, { withFileTypes: true })
    } catch (error) {
      // What cannot be listed could still be opened by name.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') folder.hidden.push(path)
      return
    }
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted)
    const isGitDir = path.endsWith('/.git') || (has('HEAD') && (has('objects') || has('commondir')))
    folder.inGit = inGit || isGitDir
    for (const entry of entries) {
      const { name } = entry
      const child = `${path}/${name}`
      if (isGitDir && GIT_STORES.has(name)) continue
      if (isGitDir && (name === 'config' || name === 'config.worktree')) folder.configs.push(child)
      else if (name.includes('\uFFFD') && !lstatOf(child)) folder.hidden.push(...this.hiddenInBytes(path, entry))
      else if (this.hides(child) || (folder.inGit && /^config\.|credential|cookie/i.test(name) && entry.isFile()))
        folder.hidden.push(child)
      else if (path.length > 3500 || (isGitDir && name === 'git-crypt')) folder.hidden.push(child)
      else if (entry.isDirectory()) folder.children.push(child)
    }
  }

  /** No rule can speak of what lies in a folder whose name is not text, so all of it is hidden. */
  private hiddenInBytes(path: string, entry: Dirent): Buffer[] {
    if (!entry.isDirectory() && !this.hides(`${path}/${entry.name}`)) return []
    return readdirSync(path, 'buffer')
      .filter((name) => name.toString() === entry.name)
      .map((name) => Buffer.concat([Buffer.from(`${path}/`), name]))
  }

  private async startWatching(): Promise<void> {
    const fits = LOCAL_FILE_SYSTEMS.includes(statfsSync(this.top).type) && watchers + this.folders.size < watchBudget()
    this.watching = fits ? 'yes' : 'cannot'
    this.checked.at = 0
    const pace = pacer()
    for (const [path, folder] of this.folders) {
      if (this.watching === 'yes') this.watch(path, folder)
      await pace()
    }
  }

  private watch(path: string, folder: Folder): void {
    const giveUp = (): void => {
      this.watching = 'cannot'
      for (const one of this.folders.values()) this.unwatch(one)
    }
    try {
      folder.watcher = watch(path, { persistent: false }, (event) => {
        reports++
        if (event === 'rename') this.reported.add(path)
      }).on('error', giveUp)
      if (++watchers > 40_000) giveUp()
    } catch (error) {
      if (!/^(ENOENT|EACCES)$/.test((error as NodeJS.ErrnoException).code ?? '')) giveUp()
    }
  }

  private unwatch(folder: Folder | undefined): void {
    if (!folder?.watcher) return
    folder.watcher.close()
    folder.watcher = undefined
    watchers--
  }

  forget(path: string): void {
    const folder = this.folders.get(path)
    if (!folder) return
    this.folders.delete(path)
    this.unwatch(folder)
    if (folder.hidden.length + folder.configs.length > 0) this.findings = undefined
    for (const child of folder.children) this.forget(child)
  }
}

const surveys = new Map<string, { survey: Survey; idle: NodeJS.Timeout }>()

/** Calls with one `key` and `top` share their work, so their `hides` must judge alike. */
export function survey(key: string, top: string, hides: (path: string) => boolean): Promise<Findings> {
  const id = `${key}\0${top}`
  const known = surveys.get(id) ?? {
    survey: new Survey(top, hides),
    idle: setTimeout(() => {
      surveys.get(id)?.survey.forget(top)
      surveys.delete(id)
    }, IDLE_MS).unref(),
  }
  surveys.set(id, known)
  known.idle.refresh()
  return known.survey.refresh()
}
