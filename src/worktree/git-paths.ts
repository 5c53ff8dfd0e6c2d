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

/** One side of a change. */
export interface Entry {
  mode: string
  id: string
}

export const LINK = '120000'
export const SUBMODULE = '160000'

export function entryName(entry: Entry | undefined): string {
  return entry ? `${entry.mode} ${entry.id}` : 'absent'
}

export function sameEntry(left: Entry | undefined, right: Entry | undefined): boolean {
  return entryName(left) === entryName(right)
}

/** A side is absent where there is no file. */
export interface Change {
  path: GitPath
  before?: Entry
  after?: Entry
}

/** Reads `--raw -z` output without renames. */
export function parseChanges(output: Buffer): Change[] {
  const entry = (mode = '', id = ''): Entry | undefined => (mode === '000000' ? undefined : { mode, id })
  const fields = splitFields(output)
  return Array.from({ length: fields.length / 2 }, (_, at) => {
    const [oldMode, newMode, oldId, newId] = (fields[2 * at] as string).slice(1).split(' ')
    return { path: fields[2 * at + 1] as GitPath, before: entry(oldMode, oldId), after: entry(newMode, newId) }
  })
}
