// Writes a command's changes back to the project's files. Every path is judged by its own name, a folder's removal is
// that of each file in it, and no link is ever followed, so there is no indirect way to a guarded path.

import { createHash } from 'node:crypto'
import {
  createReadStream,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { entriesOf, holds, isFolder, lstatOf, pacer, textOf } from '../common/files.js'
import { messageOf } from '../common/text.js'
import { flagAdding } from '../policy/dir-guard.js'
import { isGitsOwn } from '../policy/path-guard.js'
import type { Refusal } from '../policy/rules.js'
import type { Change } from './changes.js'
import type { Layout } from './layout.js'
import type { WallRules } from './rules.js'
import type { Staging } from './staging.js'

interface Plan {
  /** In order. `gone` is one file, link or empty folder. `old` is what is there now. */
  steps: (Change & { old?: Stats })[]
  refused: [path: string, Refusal][]
  /** What someone else has changed since the command began. Their version stays. */
  clashes: string[]
}

export const OUTSIDE_ITS_FOLDER = { reason: "it is outside the agent's folder" }
const PART_OF_GIT = { reason: 'git would take it for part of a repository' }

/** The hash that git would give a file or a link. */
export async function blobId(path: string, length = 40): Promise<string | undefined> {
  const stats = lstatOf(path)
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined
  const hash = createHash(length === 64 ? 'sha256' : 'sha1').update(`blob ${stats.size}\0`)
  try {
    if (stats.isSymbolicLink()) hash.update(readlinkSync(path, 'buffer'))
    else if (stats.size < 1 << 20) hash.update(readFileSync(path))
    else for await (const chunk of createReadStream(path)) hash.update(chunk)
    return hash.digest('hex')
  } catch {
    return undefined
  }
}

async function isSame({ path, from, stats }: Change, old: Stats | undefined): Promise<boolean> {
  if (!old || old.size !== stats?.size || (old.mode & 0o170111) !== (stats.mode & 0o170111)) return false
  return (await blobId(path)) === (await blobId(from))
}

export async function planWork(
  changes: Change[],
  { writable, start }: Pick<Layout, 'writable' | 'start'>,
  { rules, since, seen }: { rules: WallRules; since: number; seen(path: string): string | undefined },
): Promise<Plan> {
  const plan: Plan = { steps: [], refused: [], clashes: [] }
  const pace = pacer()
  /** Folders that will be there. `true` for those that are there now. */
  const open = new Map<string, boolean>()
  const closed = new Set<string>()
  const refuse = (path: string, refusal: Refusal): false => {
    plan.refused.push([path, refusal])
    return false
  }
  const clash = (path: string): false => {
    plan.clashes.push(path)
    return false
  }
  const topOf = (path: string): string | undefined => writable.find((top) => holds(top, path))
  function refusalOf(path: string): Refusal | undefined {
    const [refusal, top] = [rules.refusal(path), topOf(path)]
    if (refusal) return refusal
    if (top === undefined) return { ...OUTSIDE_ITS_FOLDER, flag: flagAdding(path) }
    return isGitsOwn(top, path) ? PART_OF_GIT : undefined
  }

  /** Plans to remove all that may go at `path`, and says whether that is all there is. */
  async function remove(path: string): Promise<boolean> {
    const old = lstatOf(path)
    if (!old) return !path.includes('\uFFFD')
    const refusal = old.isDirectory() && !/\/\.git$/.test(path) && !rules.hides(path) ? undefined : refusalOf(path)
    if (refusal) return refuse(path, refusal)
    // Moving a folder here changes its own time, and not that of what it holds.
    if (old.isDirectory() && old.ctimeMs > since && old.mtimeMs <= since) return clash(path)
    if (old.isDirectory()) {
      let isEmpty = true
      for (const { name } of entriesOf(path)) isEmpty = (await remove(`${path}/${name}`)) && isEmpty
      if (!isEmpty || [start, ...writable].includes(path) || !topOf(path) || rules.refusal(path)) return false
    } else if (old.ctimeMs > since) return clash(path)
    else if (old.isSymbolicLink() && rules.linkRefusal(path)) return refuse(path, rules.linkRefusal(path) as Refusal)
    plan.steps.push({ path, kind: 'gone', from: '', old })
    await pace()
    return true
  }

  /** Plans to make a folder and those above it. A guarded one is made only for a file that may be written in it. */
  async function reach(folder: string): Promise<boolean> {
    if (open.has(folder) || closed.has(folder)) return open.has(folder)
    const change = folders.get(folder)
    const isThere = isReal(folder)
    const can =
      isThere ||
      (change !== undefined && (await reach(dirname(folder))) && (!isReal(dirname(folder)) || (await remove(folder))))
    if (can && !isThere) plan.steps.push(change as Change)
    if (can) open.set(folder, isThere)
    else closed.add(folder)
    return can
  }

  const folders = new Map(changes.filter(({ kind }) => kind === 'folder').map((change) => [change.path, change]))
  const real = new Map<string, boolean>()
  /** Whether a folder is there now, with no link on the way to it. */
  function isReal(folder: string): boolean {
    if (!real.has(folder)) real.set(folder, folder === '/' || (isReal(dirname(folder)) && isFolder(folder)))
    return real.get(folder) as boolean
  }

  let skipped = '\0'
  for (const change of changes) {
    const { path, kind } = change
    if (holds(skipped, path)) continue
    await pace()
    const old = isReal(dirname(path)) ? lstatOf(path) : undefined
    if (kind === 'gone') {
      if (old) await remove(path)
    } else if (kind === 'folder') {
      if (old?.isDirectory()) continue
      const refusal = rules.refusal(path) ?? (topOf(path) ? undefined : refusalOf(path))
      if (!refusal) await reach(path)
      else if (/\/\.git$/i.test(path) || entriesOf(change.from).length === 0) {
        refuse(path, refusal)
        skipped = path
      }
    } else if (kind === 'odd') refuse(path, { reason: 'only files, folders and links with plain names are kept' })
    else {
      const refusal =
        refusalOf(path) ??
        (kind === 'link'
          ? (rules.linkRefusal(path) ?? rules.targetRefusal(path, readlinkSync(change.from)))
          : undefined)
      // Opening a file to write copies it into the view, even if nothing is written. A hidden one is
      // compared only with its stand-in, or the answer would tell its content.
      const isUnchanged = (refusal || (old && old.ctimeMs > since)) && !rules.hides(path) && (await isSame(change, old))
      if (
        isUnchanged ||
        (refusal && seen(path)?.length === change.stats?.size && seen(path) === textOf(change.from, 'latin1'))
      )
        continue
      if (refusal) refuse(path, refusal)
      else if (old && !old.isDirectory() && old.ctimeMs > since) clash(path)
      else if (old?.isDirectory() ? await remove(path) : await reach(dirname(path)))
        plan.steps.push({ ...change, old: old?.isDirectory() ? undefined : old })
    }
  }
  return plan
}

/** Returns the files that were written or removed, and a sentence for each that could not be. */
export async function applyWork(plan: Plan, staging: Staging): Promise<{ wrote: string[]; faults: string[] }> {
  const pace = pacer()
  const wrote = new Set<string>()
  const faults: string[] = []
  const failed: string[] = []
  for (const step of plan.steps) {
    const { path, kind, old, stats } = step
    if (failed.some((folder) => holds(folder, path))) continue
    try {
      const staged = kind === 'file' || kind === 'link' ? await staging.copy(step) : undefined
      const now = lstatOf(path)
      if (kind === 'folder') {
        if (!now?.isDirectory()) mkdirSync(path, ((stats?.mode ?? 0o755) & 0o777) | 0o700)
      } else if (old?.isDirectory()) {
        if (entriesOf(path).length === 0) rmdirSync(path)
      } else if (now && (now.ino !== old?.ino || now.mtimeMs !== old.mtimeMs || now.size !== old.size))
        plan.clashes.push(path)
      else {
        if (staged) renameSync(staged, path)
        else if (now) unlinkSync(path)
        wrote.add(path)
      }
    } catch (error) {
      if (kind === 'folder') failed.push(path)
      faults.push(`${path}: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}`)
    }
    await pace()
  }
  return { wrote: [...wrote], faults }
}
