// Guards against a kill, a crash or a full disk that would leave half of a file. The content goes to a draft beside the
// file, reaches the disk, and only then takes the file's name. Renaming also leaves alone whatever a symlink at that name
// leads to, and the other names of a hard link, which may lie outside the project.
import { randomUUID } from 'node:crypto'
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  type PathLike,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { CordonError, cordonError } from '../contract/errors.js'
import { messageOf } from './text.js'

/** Who may read a new file and its new folders: this user alone, or whoever the umask lets. */
type Access = 'private' | 'shared'

/**
 * Writes a whole file or nothing, and makes its folders. A file that is there keeps its mode and owner, and is refused
 * if it is read-only. A symlink at `path` is replaced, never followed.
 */
export function replaceFile(path: string, content: string | Uint8Array, access: Access = 'private'): void {
  explained(path, () => {
    const found = lstatSync(path, { throwIfNoEntry: false })
    const old = found?.isSymbolicLink() ? undefined : found
    if (old && !old.isFile()) throw new Error('It is not a file')
    if (old) accessSync(path, constants.W_OK)
    mkdirSync(dirname(path), { recursive: true, mode: access === 'private' ? 0o700 : 0o777 })
    const draft = join(dirname(path), `.cordon-${randomUUID()}.tmp`)
    try {
      writeDraft(draft, content, old ?? (access === 'private' ? 0o600 : 0o666))
      renameSync(draft, path)
    } finally {
      rmSync(draft, { force: true })
    }
  })
}

/**
 * `replaceFile` for a path that the operator chose. A symlink stays, and the file that it leads to is replaced or made.
 * A pipe or a device, such as /dev/stdout, is written as it is.
 */
export function replaceLinkedFile(path: string, content: string | Uint8Array, access: Access = 'private'): void {
  explained(path, () => {
    // This throws at a loop of links, so the walk below ends.
    const found = statSync(path, { throwIfNoEntry: false })
    if (found && !found.isFile()) return writeFileSync(path, content)
    let file = path
    while (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) {
      file = resolve(realpathSync(dirname(file)), readlinkSync(file))
    }
    replaceFile(file, content, access)
  })
}

/**
 * Makes a new file and flushes it to the disk, ready to be renamed. `like` is the file that it will replace, whose mode
 * and owner it takes, or else a mode for the umask to narrow.
 */
export function writeDraft(
  draft: PathLike,
  content: string | Uint8Array,
  like: Pick<Stats, 'mode' | 'uid' | 'gid'> | number,
): void {
  const descriptor = openSync(draft, 'wx', typeof like === 'number' ? like : 0o600)
  try {
    writeFileSync(descriptor, content)
    if (typeof like !== 'number') {
      // Only root may give a file away. Anyone else can at most keep its group.
      tolerateRefusal(() => fchownSync(descriptor, process.geteuid?.() === 0 ? like.uid : -1, like.gid))
      tolerateRefusal(() => fchmodSync(descriptor, like.mode & 0o777))
    }
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

/** Some file systems have no owners or modes, and a container may not know the owner's id. */
function tolerateRefusal(change: () => void): void {
  try {
    change()
  } catch (error) {
    if (!['EPERM', 'EINVAL', 'ENOTSUP', 'ENOSYS'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
  }
}

function explained(path: string, write: () => void): void {
  try {
    write()
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw cordonError('file-unwritable', `${path} cannot be written: ${messageOf(cause)}.`, { cause })
  }
}
