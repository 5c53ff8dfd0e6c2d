// Guards the user's uncommitted work while many files change together. Git would delete each file and write it anew, so
// a kill or a full disk could lose one. Here every new file is first written beside its place, and every old one is kept
// under a second name. Only renames follow, and they can be undone: at once after a failure, or by the next apply after
// a kill. So the plan is on record before each stage begins.
import { randomUUID } from 'node:crypto'
import * as fs from 'node:fs'
import * as z from 'zod/mini'
import { writeDraft } from '../common/replace-file.js'
import { messageOf } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { ancestors, bytesOf, type GitPath, readablePath, statInside } from '../git/paths.js'

const stepSchema = z.object({
  path: z.string(),
  /** Whether anything was there before. */
  replaces: z.boolean(),
  /** Where the new file waits: the nearest folder that exists, with a final slash. Absent for a deletion. */
  draftIn: z.optional(z.string()),
  /** The stamp of the new file, which tells it from whatever the user has put there since. */
  written: z.optional(z.string()),
})

export const landingSchema = z.object({
  id: z.uuid(),
  root: z.string(),
  stage: z.enum(['drafting', 'renaming', 'landed']),
  /** Deletions first, since they may make room. */
  steps: z.array(stepSchema),
  /** Outermost first. */
  newFolders: z.array(z.string()),
})

export type Landing = z.infer<typeof landingSchema>
type Step = z.infer<typeof stepSchema>

export interface FileChange {
  path: GitPath
  /** The stamp of the file that the change was worked out from, if there was one. */
  expected?: string
  /** The new file or link, in another folder. Absent for a deletion. */
  source?: Buffer
  /** Set when the change turns the executable bit on or off. */
  executable?: boolean
}

/** Keeps a landing where the next process finds it. One that has `landed` is kept together with what it has landed. */
export interface LandingRecord {
  note(landing: Landing): void
  forget(landing: Landing): void
}

/** Changes whenever a file is written or replaced, but not when it is renamed. */
export function stampOfStats(stats: fs.Stats | undefined): string | undefined {
  return stats && [stats.ino, stats.size, stats.mtimeMs, stats.mode].join(' ')
}

/** Makes all the changes or none. Throws `file-unwritable`. */
export function land(root: string, changes: FileChange[], record: LandingRecord): void {
  const ordered = changes.toSorted((left, right) => Number(!!left.source) - Number(!!right.source))
  const landing = plan(root, ordered)
  const forEach = (action: (step: Step, change: FileChange, at: number) => void): void => {
    for (const [at, step] of landing.steps.entries())
      naming(step.path, () => action(step, ordered[at] as FileChange, at))
  }
  record.note(landing)
  try {
    forEach((step, change, at) => draft(landing, step, change, at))
    landing.stage = 'renaming'
    record.note(landing)
    forEach((step, change, at) => rename(landing, step, change, at))
    record.note({ ...landing, stage: 'landed' })
  } catch (cause) {
    settleLanding(landing, record, `${messageOf(cause)} `)
    throw cordonError('file-unwritable', `${messageOf(cause)} Nothing was applied. Fix that, and apply again.`)
  }
  settleLanding({ ...landing, stage: 'landed' }, record)
}

/** Clears up after a landing that is complete, and undoes any other. Throws `file-unwritable` if it cannot be undone. */
export function settleLanding(landing: Landing, record: LandingRecord, preface = ''): void {
  try {
    if (landing.stage === 'landed') clearUp(landing)
    else undo(landing)
  } catch (cause) {
    // The record stays, so the next apply tries again.
    if (landing.stage === 'landed') return
    const fault = `An apply that was cut short cannot be undone: ${messageOf(cause)}.`
    throw cordonError('file-unwritable', `${preface}${fault} Every file is whole. Fix that, and apply again.`)
  }
  try {
    record.forget(landing)
  } catch {
    // Settling it a second time finds nothing to do.
  }
}

function plan(root: string, changes: FileChange[]): Landing {
  const newFolders = new Set<GitPath>()
  const steps = changes.map(({ path, source }): Step => {
    const replaces = statInside(root, path) !== undefined
    if (!source) return { path, replaces }
    const missing = ancestors(path).filter((folder) => !statInside(root, folder)?.isDirectory())
    for (const folder of missing) newFolders.add(folder)
    return { path, replaces, draftIn: folderOf(missing[0] ?? path) }
  })
  return { id: randomUUID(), root, stage: 'drafting', steps, newFolders: [...newFolders] }
}

const folderOf = (path: GitPath): GitPath => path.slice(0, path.lastIndexOf('/') + 1)
const draftOf = ({ id }: Landing, step: Step, at: number): GitPath => `${step.draftIn}.cordon-${id}-${at}.new`
const spareOf = ({ id }: Landing, step: Step, at: number): GitPath => `${folderOf(step.path)}.cordon-${id}-${at}.old`

function draft(landing: Landing, step: Step, { source, executable }: FileChange, at: number): void {
  const { root } = landing
  const target = bytesOf(root, step.path)
  // Whatever would stop a rename should stop the landing before its first one.
  fs.accessSync(bytesOf(root, step.draftIn ?? folderOf(step.path)), fs.constants.W_OK)
  if (!source) return
  const old = statInside(root, step.path)
  const file = bytesOf(root, draftOf(landing, step, at))
  const isExecutable = (fs.lstatSync(source).mode & 0o100) !== 0
  copy(source, file, old?.isFile() ? withExecutable(old, executable) : isExecutable ? 0o777 : 0o666)
  step.written = stampOfStats(fs.lstatSync(file))
  if (!old || old.isDirectory()) return
  const spare = bytesOf(root, spareOf(landing, step, at))
  // A hard link needs no room, but not every file system has them, and some would follow a symlink.
  if (!old.isFile() || !succeeds(() => fs.linkSync(target, spare))) copy(target, spare, old)
}

function copy(from: Buffer, to: Buffer, like: Parameters<typeof writeDraft>[2]): void {
  if (fs.lstatSync(from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from, 'buffer'), to)
  else writeDraft(to, fs.readFileSync(from), like)
}

/** Whoever may read the file may run it. */
function withExecutable({ mode, uid, gid }: fs.Stats, executable?: boolean): Pick<fs.Stats, 'mode' | 'uid' | 'gid'> {
  if (executable === undefined) return { mode, uid, gid }
  return { mode: executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111, uid, gid }
}

function rename(landing: Landing, step: Step, { expected }: FileChange, at: number): void {
  const { root } = landing
  const target = bytesOf(root, step.path)
  if (step.draftIn !== undefined) {
    for (const folder of ancestors(step.path))
      if (!statInside(root, folder)?.isDirectory()) fs.mkdirSync(bytesOf(root, folder))
  }
  const old = statInside(root, step.path)
  const isEmptiedFolder = old?.isDirectory() && step.replaces && expected === undefined
  if (!isEmptiedFolder && stampOfStats(old) !== expected) throw new Error('it changed while the patches were merged')
  if (isEmptiedFolder || step.draftIn === undefined) fs.renameSync(target, bytesOf(root, spareOf(landing, step, at)))
  if (step.draftIn !== undefined) fs.renameSync(bytesOf(root, draftOf(landing, step, at)), target)
}

/** A file that the user has changed since stays as it is. */
function undo(landing: Landing): void {
  const { root, stage, steps, newFolders } = landing
  const undoStep = ([at, step]: [number, Step]): void => {
    const target = bytesOf(root, step.path)
    const spare = spareOf(landing, step, at)
    const old = statInside(root, spare)
    if (stage === 'renaming') {
      const now = statInside(root, step.path)
      const isOurs = now !== undefined && stampOfStats(now) === step.written
      if (isOurs && (!step.replaces || old?.isDirectory())) fs.unlinkSync(target)
      if (old && (isOurs || !now)) fs.renameSync(bytesOf(root, spare), target)
    }
    remove(root, spare)
    if (step.draftIn !== undefined) remove(root, draftOf(landing, step, at))
  }
  const numbered = [...steps.entries()]
  for (const each of numbered) if (each[1].draftIn !== undefined) undoStep(each)
  if (stage === 'renaming') for (const folder of newFolders.toReversed()) removeIfEmpty(root, folder)
  for (const each of numbered) if (each[1].draftIn === undefined) undoStep(each)
}

function clearUp(landing: Landing): void {
  const { root, steps } = landing
  for (const [at, step] of steps.entries()) remove(root, spareOf(landing, step, at))
  // As in git, a folder goes with its last file, unless it is the working folder.
  const emptied = steps.flatMap(({ path, draftIn }) => (draftIn === undefined ? ancestors(path).toReversed() : []))
  for (const folder of emptied) if (String(bytesOf(root, folder)) !== process.cwd()) removeIfEmpty(root, folder)
}

function remove(root: string, path: GitPath): void {
  const stats = statInside(root, path)
  if (stats?.isDirectory()) fs.rmSync(bytesOf(root, path), { recursive: true })
  else if (stats) fs.unlinkSync(bytesOf(root, path))
}

function removeIfEmpty(root: string, folder: GitPath): void {
  if (statInside(root, folder)?.isDirectory()) succeeds(() => fs.rmdirSync(bytesOf(root, folder)))
}

function succeeds(action: () => void): boolean {
  try {
    action()
    return true
  } catch {
    return false
  }
}

function naming(path: GitPath, action: () => void): void {
  try {
    action()
  } catch (cause) {
    // The rest of a system error names a draft, which means nothing to the user.
    throw new Error(`${readablePath(path)} cannot be written: ${messageOf(cause).split(', ')[0]}.`)
  }
}
