// What a command changed in one folder, from the files that it left in the overlay's upper layer.

import { chmodSync, readdirSync, readlinkSync, type Stats } from 'node:fs'
import { entriesOf, isFolder, lstatOf, pacer } from '../common/files.js'
import { tried } from '../common/peek.js'

export interface Change {
  /** The real, absolute path. */
  path: string
  /** `odd` is what can never be kept: a pipe, a socket, or a name that is not UTF-8 or is too long. */
  kind: 'file' | 'link' | 'folder' | 'gone' | 'odd'
  /** Where the new version is. */
  from: string
  stats?: Stats
}

export interface OverlayLayer {
  root: string
  upper: string
  /** The command's own view of `root`, held open. */
  merged: string
}

/** Each folder comes before what it holds. `isHidden` says what the view lacked from the start. */
export async function findChanges(
  { root, upper, merged }: OverlayLayer,
  isHidden: (path: string) => boolean,
): Promise<Change[]> {
  const changes: Change[] = []
  const pace = pacer()

  async function visit(folder: string, wasFolder: boolean): Promise<void> {
    const names = entriesOf(upper + folder).map(({ name }) => name)
    // Only an attribute that Node.js cannot read marks a folder as removed and made anew. Its listing shows it too.
    const shown = wasFolder && folder !== '' ? tried(() => new Set(readdirSync(merged + folder))) : undefined
    const listed = new Set(names)
    for (const { name } of shown ? entriesOf(root + folder) : []) {
      const path = `${root}${folder}/${name}`
      if (!shown?.has(name) && !listed.has(name) && !isHidden(path)) changes.push({ path, kind: 'gone', from: '' })
    }
    for (const name of names) {
      const inner = `${folder}/${name}`
      const [path, from] = [root + inner, upper + inner]
      const stats = path.length < 3500 ? lstatOf(from) : undefined
      if (stats?.isDirectory()) {
        if ((stats.mode & 0o700) !== 0o700) chmodSync(from, 0o700)
        changes.push({ path, kind: 'folder', from, stats })
        await visit(inner, wasFolder && isFolder(path))
      } else if (stats?.isFile()) {
        if (!(stats.mode & 0o400)) chmodSync(from, stats.mode | 0o400)
        changes.push({ path, kind: 'file', from, stats })
      } else if (stats?.isSymbolicLink() && !readlinkSync(from).includes('\uFFFD'))
        changes.push({ path, kind: 'link', from, stats })
      else changes.push({ path, kind: stats?.isCharacterDevice() ? 'gone' : 'odd', from })
      await pace()
    }
  }

  chmodSync(upper, 0o700)
  await visit('', true)
  return changes
}
