// Looks at what may be missing or unreadable, where that is an answer and no fault. These follow links. For what a
// project or a command has made, use those in files.ts, which do not.
import { readdirSync, type Stats, statSync } from 'node:fs'

/** What `look` gives, or `undefined` if it throws. */
export function tried<Value>(look: () => Value): Value | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}

export const statOf = (path: string): Stats | undefined => tried(() => statSync(path))

export const leadsToFolder = (path: string): boolean => statOf(path)?.isDirectory() === true

export const namesIn = (folder: string): string[] => tried(() => readdirSync(folder).sort()) ?? []
