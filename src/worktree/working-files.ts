import { lstatSync, readdirSync, type Stats } from 'node:fs'
import type { Git } from './git.js'
import { type Change, type Entry, type GitPath, joinFields, splitFields } from './git-paths.js'

/**
 * The operator's files that some patches touch, as they are on disk, committed or not. Changes collect in memory and
 * are written together. Git does the reading and writing, so line endings convert as they do in a checkout.
 */
export class WorkingFiles {
  private readonly entries = new Map<GitPath, Entry>()
  /** What is on disk, may be in a patch's way, and is none of its business. */
  private readonly bystanders = new Set<GitPath>()
  /** Every path that is a folder, or that a patch would make one. */
  private readonly folders = new Set<GitPath>()
  private original = new Map<GitPath, Entry>()
  private treeOnDisk = ''

  private constructor(
    private readonly git: Git,
    readonly root: string,
  ) {}

  static async read(git: Git, root: string, changes: Change[]): Promise<WorkingFiles> {
    const files = new WorkingFiles(git, root)
    const touched = new Map(changes.map(({ path, before }) => [path, before]))
    const present = [...touched.keys()].filter((path) => files.survey(path))
    // What was committed tells git whether to keep a file's CRLF, and its mode where the disk holds none.
    await files.fillIndex(present.map((path) => [path, touched.get(path)]))
    await git(['update-index', '--add', '-z', '--stdin'], { input: joinFields(present) })
    for (const line of splitFields((await git(['ls-files', '--stage', '-z'])).output)) {
      const [mode = '', id = ''] = line.split(' ', 2)
      files.entries.set(line.slice(line.indexOf('\t') + 1), { mode, id })
    }
    files.original = new Map(files.entries)
    for (const path of files.entries.keys()) files.bystanders.delete(path)
    files.treeOnDisk = await files.writeTree()
    return files
  }

  onDisk(path: GitPath): Entry | undefined {
    return this.original.get(path)
  }

  /** With the updates so far. */
  get(path: GitPath): Entry | undefined {
    return this.entries.get(path)
  }

  /** The files of `update` that could not be written, for a file or link above them or a folder in their place. */
  obstructed(update: Map<GitPath, Entry | undefined>): GitPath[] {
    const exists = (path: GitPath): boolean =>
      update.has(path) ? update.get(path) !== undefined : this.entries.has(path) || this.bystanders.has(path)
    const holdsFiles = (folder: GitPath): boolean =>
      [...this.entries.keys(), ...this.bystanders].some((path) => path.startsWith(`${folder}/`) && exists(path))
    return [...update.keys()].filter(
      (path) =>
        exists(path) &&
        (this.bystanders.has(path) || ancestors(path).some(exists) || (this.folders.has(path) && holdsFiles(path))),
    )
  }

  update(update: Map<GitPath, Entry | undefined>): void {
    for (const [path, entry] of update) {
      if (entry) this.entries.set(path, entry)
      else this.entries.delete(path)
    }
  }

  /** Git writes nothing if one of the files to replace has changed since it was read. */
  async write(indexFile: string): Promise<void> {
    const env = { GIT_INDEX_FILE: indexFile }
    await this.fillIndex([...this.entries], env)
    await this.git(['read-tree', '-m', '-u', this.treeOnDisk, await this.writeTree(env)])
  }

  /** Notes what lies above and below `path`, following no link, and tells whether it is a file or link itself. */
  private survey(path: GitPath): boolean {
    const above = ancestors(path)
    for (const folder of above) this.folders.add(folder)
    const last = above.find((folder) => !this.stat(folder)?.isDirectory()) ?? path
    const stats = this.stat(last)
    if (last === path && (stats?.isFile() || stats?.isSymbolicLink())) return true
    if (stats) this.addBystanders(last)
    return false
  }

  private addBystanders(path: GitPath): void {
    if (!this.stat(path)?.isDirectory()) return void this.bystanders.add(path)
    this.folders.add(path)
    for (const name of readdirSync(this.bytesOf(path), 'latin1')) this.addBystanders(`${path}/${name}`)
  }

  private stat(path: GitPath): Stats | undefined {
    return lstatSync(this.bytesOf(path), { throwIfNoEntry: false })
  }

  private bytesOf(path: GitPath): Buffer {
    return Buffer.concat([Buffer.from(`${this.root}/`), Buffer.from(path, 'latin1')])
  }

  private async fillIndex(entries: [GitPath, Entry | undefined][], env?: NodeJS.ProcessEnv): Promise<void> {
    const lines = entries.flatMap(([path, entry]) => (entry ? `${entry.mode} ${entry.id}\t${path}` : []))
    await this.git(['update-index', '-z', '--index-info'], { input: joinFields(lines), env })
  }

  private async writeTree(env?: NodeJS.ProcessEnv): Promise<string> {
    return (await this.git(['write-tree'], { env })).output.toString().trim()
  }
}

/** Outermost first. */
function ancestors(path: GitPath): GitPath[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
}
