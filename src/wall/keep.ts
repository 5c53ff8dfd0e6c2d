// Keeps what a command is about to destroy: content that git has not committed, and the old values of refs.
import { constants, mkdirSync, mkdtempSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { dirname, join, relative, resolve } from 'node:path'
import { lstatOf, pacer } from '../common/files.js'
import { joinFields, readablePath, splitFields } from '../git/paths.js'
import type { Repository } from '../git/repository.js'
import { headOf } from './git/refs.js'
import { realGit, treeEntries } from './git/view.js'
import type { Layout } from './layout.js'
import { blobId } from './work-files.js'

const runStarts = new Map<string, number>()

/** When the run that keeps its files in `keep` began. The folder above it is the run's own, and a resume keeps that. */
export function runStart(keep: string): number {
  if (!runStarts.has(keep))
    runStarts.set(keep, Math.min(Date.now() + 1, lstatOf(dirname(keep))?.birthtimeMs || Number.POSITIVE_INFINITY))
  return runStarts.get(keep) as number
}

/** A rule that was written during the run does not count: one command could ignore everything, and the next delete it. */
async function ignored(repository: Repository, paths: string[], since: number): Promise<Set<string>> {
  const git = await realGit(repository)
  const names = paths.map((path) => Buffer.from(`./${relative(repository.root, path)}`).toString('latin1'))
  const { output } = await git(['check-ignore', '-vz', '--stdin'], { input: joinFields(names), accept: () => true })
  const fields = splitFields(output).map(readablePath)
  const found = new Set<string>()
  for (let at = 0; at + 3 < fields.length; at += 4) {
    const [source = '', , pattern = '', name = ''] = fields.slice(at, at + 4)
    const isOld = (lstatOf(resolve(repository.root, source))?.ctimeMs ?? since + 1) <= since
    if (isOld && !pattern.startsWith('!')) found.add(join(repository.root, name))
  }
  return found
}

/** Those of these files whose content git could not give back. */
export async function uncommitted({ repository }: Layout, paths: string[], keep: string): Promise<string[]> {
  if (!repository || paths.length === 0) return paths
  const head = headOf(repository)
  try {
    const entries = head ? await treeEntries(await realGit(repository), repository.root, head, paths) : []
    const committed = new Map(entries.map(({ path, id }) => [path, id]))
    const differing: string[] = []
    const pace = pacer()
    for (const path of paths) {
      await pace()
      const id = committed.get(path)
      if (id === undefined || (await blobId(path, id.length)) !== id) differing.push(path)
    }
    const untracked = differing.filter((path) => !committed.has(path))
    const skipped = untracked.length > 0 ? await ignored(repository, untracked, runStart(keep)) : new Set()
    return differing.filter((path) => !skipped.has(path))
  } catch {
    // When git cannot say, all of it is kept.
    return paths
  }
}

/** Makes one folder in `keep` for one command, with `files` below `files/` and each of `records` as a file. */
export async function keepCopies(
  keep: string,
  root: string,
  files: string[],
  records: Record<string, string | Buffer>,
  line: string,
): Promise<void> {
  const filled = Object.entries(records).filter(([, content]) => content.length > 0)
  if (files.length + filled.length === 0) return
  mkdirSync(keep, { recursive: true, mode: 0o700 })
  const folder = mkdtempSync(join(keep, `${new Date().toISOString().replace(/[:.]/g, '-')}-`))
  for (const [name, content] of [...filled, ['command', `${line}\n`] as const]) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  for (const path of files) {
    const copy = join(folder, 'files', relative(root, path))
    const stats = lstatOf(path)
    mkdirSync(dirname(copy), { recursive: true })
    if (stats?.isSymbolicLink()) symlinkSync(readlinkSync(path, 'buffer'), copy)
    else if (stats?.isFile()) await copyFile(path, copy, constants.COPYFILE_FICLONE)
  }
}
