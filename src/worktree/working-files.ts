import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import type { ProjectRepository } from '../git/borrowed-repository.js'
import type { Git } from '../git/git.js'
import {
  ancestors,
  bytesOf,
  type Entry,
  EXECUTABLE,
  type GitPath,
  joinFields,
  parseIndex,
  sameEntry,
  statInside,
  type TreeChange,
} from '../git/paths.js'
import { type FileChange, stampOfStats } from './landing.js'

/**
 * The operator's files that some patches touch, as they are on disk, committed or not. Changes collect in memory. Git
 * reads the files and makes the new ones, so line endings convert as they do in a checkout.
 */
export class WorkingFiles {
  private readonly entries = new Map<GitPath, Entry>()
  /** What is on disk, may be in a patch's way, and is none of its business. */
  private readonly bystanders = new Set<GitPath>()
  /** Every path that is a folder, or that a patch would make one. */
  private readonly folders = new Set<GitPath>()
  private original = new Map<GitPath, Entry>()
  private readonly stamps = new Map<GitPath, string | undefined>()

  private constructor(
    private readonly git: Git,
    readonly root: string,
  ) {}

  static async read(git: Git, project: ProjectRepository, changes: TreeChange[]): Promise<WorkingFiles> {
    const files = new WorkingFiles(git, project.root)
    const touched = new Map(changes.map(({ path, before }) => [path, before]))
    const present = [...touched.keys()].filter((path) => files.survey(path))
    // What was committed tells git whether to keep a file's CRLF, and its mode where the disk holds none.
    await files.fillIndex(present.map((path) => [path, touched.get(path)]))
    await git(['update-index', '--add', '-z', '--stdin'], { input: joinFields(present) })
    for (const [path, entry] of parseIndex((await git(['ls-files', '--stage', '-z'])).output))
      files.entries.set(path, entry)
    // A file that a sparse checkout leaves out is not gone: it is as the project's index has it.
    const missing = changes.filter(
      ({ path, before }) => before && !files.entries.has(path) && !statInside(files.root, path),
    )
    if (missing.length > 0) {
      const sparse = parseIndex((await project.git(['ls-files', '--stage', '-t', '-z'])).output, 'S ')
      for (const { path } of missing) {
        const entry = sparse.get(path)
        if (entry) files.entries.set(path, entry)
      }
    }
    files.original = new Map(files.entries)
    for (const path of files.entries.keys()) files.bystanders.delete(path)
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

  /** Whether a sparse checkout leaves the file out. Only the project's index could say that it is deleted. */
  isLeftOut(path: GitPath): boolean {
    return this.original.has(path) && !this.stamps.has(path)
  }

  /** What the updates come to. The new files are made in `scratch`. */
  async changes(scratch: string): Promise<FileChange[]> {
    const paths = [...new Set([...this.original.keys(), ...this.entries.keys()])]
    const changed = paths.filter((path) => !sameEntry(this.onDisk(path), this.get(path)))
    const env = { GIT_INDEX_FILE: join(scratch, 'merged') }
    const folder = join(scratch, 'files')
    await this.fillIndex([...this.entries], env)
    const input = joinFields(changed.filter((path) => this.entries.has(path)))
    await this.git(['checkout-index', `--prefix=${folder}/`, '-z', '--stdin'], { env, input })
    return changed.map((path) => {
      const entry = this.get(path)
      const executable = entry?.mode === this.onDisk(path)?.mode ? undefined : entry?.mode === EXECUTABLE
      return { path, expected: this.stamps.get(path), source: entry && bytesOf(folder, path), executable }
    })
  }

  /** Notes what lies above and below `path`, following no link, and tells whether it is a file or link itself. */
  private survey(path: GitPath): boolean {
    const above = ancestors(path)
    for (const folder of above) this.folders.add(folder)
    const last = above.find((folder) => !statInside(this.root, folder)?.isDirectory()) ?? path
    const stats = statInside(this.root, last)
    const isFile = last === path && (stats?.isFile() === true || stats?.isSymbolicLink() === true)
    if (isFile) this.stamps.set(path, stampOfStats(stats))
    else if (stats) this.addBystanders(last)
    return isFile
  }

  private addBystanders(path: GitPath): void {
    if (!statInside(this.root, path)?.isDirectory()) return void this.bystanders.add(path)
    this.folders.add(path)
    for (const name of readdirSync(bytesOf(this.root, path), 'latin1')) this.addBystanders(`${path}/${name}`)
  }

  private async fillIndex(entries: [GitPath, Entry | undefined][], env?: NodeJS.ProcessEnv): Promise<void> {
    const lines = entries.flatMap(([path, entry]) => (entry ? `${entry.mode} ${entry.id}\t${path}` : []))
    await this.git(['update-index', '-z', '--index-info'], { input: joinFields(lines), env })
  }
}
