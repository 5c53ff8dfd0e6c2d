// Guards against a file name that reads as another, and so passes a check. Names stay bytes from git's NUL-separated
// output to the disk, and no link on the way to one is followed.

import { lstatSync, type Stats } from 'node:fs'
import { printableLine } from '../common/text.js'

/** A path as git has it, one character to a byte, so that a name that is not UTF-8 survives the trip back to git. */
export type GitPath = string

/** The fields of git's `-z` output. */
export function splitFields(output: Buffer): GitPath[] {
  return output.toString('latin1').split('\0').slice(0, -1)
}

/** Input for git's `-z --stdin`. */
export function joinFields(fields: GitPath[]): Buffer {
  return Buffer.from(fields.map((field) => `${field}\0`).join(''), 'latin1')
}

export function readablePath(path: GitPath): string {
  return Buffer.from(path, 'latin1').toString()
}

/** The folders above a path, outermost first. */
export function ancestors(path: GitPath): GitPath[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
}

/** Tells whether a path is one of `tops`, or lies below one. */
export function isAtOrBelow(tops: string[]): (path: string) => boolean {
  const all = new Set(tops)
  return (path) => all.size > 0 && [...ancestors(path), path].some((each) => all.has(each))
}

export function asGitPath(path: string): GitPath {
  return Buffer.from(path).toString('latin1')
}

const NAMED = 5

/** A few names for a message, and the number of the rest. */
export function named(names: string[]): string {
  const shown = names.slice(0, NAMED).map((name) => printableLine(name, 200))
  return [...shown, ...(names.length > NAMED ? [`and ${names.length - NAMED} more`] : [])].join(', ')
}

/** The path as the file system takes it. */
export function bytesOf(root: string, path: GitPath): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')])
}

/** What is at a path, following no link on the way there. */
export function statInside(root: string, path: GitPath): Stats | undefined {
  const stat = (each: GitPath): Stats | undefined => lstatSync(bytesOf(root, each), { throwIfNoEntry: false })
  return ancestors(path).every((folder) => stat(folder)?.isDirectory()) ? stat(path) : undefined
}

/** Reads `ls-files --stage -z` output. With `-t`, `tag` keeps only the entries that have it. */
export function parseIndex(output: Buffer, tag = ''): Map<GitPath, Entry> {
  const lines = splitFields(output).filter((line) => line.startsWith(tag))
  return new Map(
    lines.map((line) => {
      const [mode = '', id = ''] = line.slice(tag.length).split(' ', 2)
      return [line.slice(line.indexOf('\t') + 1), { mode, id }]
    }),
  )
}

/** One side of a change. */
export interface Entry {
  mode: string
  id: string
}

export const EXECUTABLE = '100755'
export const LINK = '120000'
export const SUBMODULE = '160000'

export function entryName(entry: Entry | undefined): string {
  return entry ? `${entry.mode} ${entry.id}` : 'absent'
}

export function sameEntry(left: Entry | undefined, right: Entry | undefined): boolean {
  return entryName(left) === entryName(right)
}

/** A side is absent where there is no file. */
export interface TreeChange {
  path: GitPath
  before?: Entry
  after?: Entry
}

/** Reads `--raw -z` output without renames. */
export function parseChanges(output: Buffer): TreeChange[] {
  const entry = (mode = '', id = ''): Entry | undefined => (mode === '000000' ? undefined : { mode, id })
  const fields = splitFields(output)
  return Array.from({ length: fields.length / 2 }, (_, at) => {
    const [oldMode, newMode, oldId, newId] = (fields[2 * at] as string).slice(1).split(' ')
    return { path: fields[2 * at + 1] as GitPath, before: entry(oldMode, oldId), after: entry(newMode, newId) }
  })
}
