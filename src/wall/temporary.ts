// The wall's temporary files, and what becomes of them when Cordon is killed. A lock of git's that stayed behind would
// block the user, so a small shell outlives this process to clear up, and the next run does so if that was killed too.
import { spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, statfsSync, symlinkSync, unlinkSync } from 'node:fs'
import type { Socket } from 'node:net'
import { release, tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { lstatOf, SYSTEM_PATH } from '../common/files.js'
import { cacheHome } from '../common/locations.js'
import { hasExited, processSpace } from '../process/scratch.js'
import { LIMITS } from './limits.js'

const TMPFS = 0x01021994
const OVERLAYFS = 0x794c7630

// Each link in `litter` names a lock or a staging folder. It is removed only while it still bears this folder's name.
const CLEAR_UP = `
read -r _
for link in "$1"/litter/*; do
  path=$(readlink "$link") || continue
  case $path in
    */.cordon-"\${1##*/}") rm -rf -- "$path" ;;
    *) grep -qsxF -- "\${1##*/}" "$path" && rm -f -- "$path" ;;
  esac
done
rm -rf -- "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf -- "$1"; }`

const folders = new Map<string, string>()
let counter = 0

function clearUp(folder: string, when: 'now' | 'at-exit'): Promise<unknown> {
  const shell = spawn('/bin/sh', ['-c', CLEAR_UP, 'cordon-clear-up', folder], {
    cwd: '/',
    env: { PATH: SYSTEM_PATH },
    stdio: [when === 'now' ? 'ignore' : 'pipe', 'ignore', 'ignore'],
    detached: true,
  })
  if (when === 'at-exit') {
    shell.unref()
    ;(shell.stdin as Socket | null)?.unref?.()
  }
  return new Promise((resolve) => shell.once('exit', resolve).once('error', resolve))
}

/** This process's own folder in `parent`. */
export function ownFolder(parent: string): string {
  const known = folders.get(parent)
  if (known !== undefined && lstatOf(known)) return known
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  const folder = realpathSync(mkdtempSync(join(parent, `cordon-wall-${processSpace()}-${process.pid}-`)))
  mkdirSync(join(folder, 'litter'))
  folders.set(parent, folder)
  void clearUp(folder, 'at-exit')
  return folder
}

export const cacheFolder = (): string => join(cacheHome(), 'walls')

/** Unmounting an overlay flushes the disk that holds its writes, so memory is the better place where there is room. */
function fits(parent: string): boolean {
  try {
    if (parent !== '/dev/shm') mkdirSync(parent, { recursive: true, mode: 0o700 })
    const { type, bavail, bsize } = statfsSync(parent)
    if (type !== TMPFS) return type !== OVERLAYFS
    // Before Linux 6.6, tmpfs lacks the attributes with which an overlay marks a replaced folder.
    const [major = 0, minor = 0] = release().split('.').map(Number)
    return major * 100 + minor >= 606 && (parent !== '/dev/shm' || bavail * bsize > LIMITS.diskBytes / 2)
  } catch {
    return false
  }
}

let chosen: string | undefined

function mainFolder(): string {
  chosen ??= ['/dev/shm', cacheFolder(), tmpdir()].find(fits) ?? '/dev/shm'
  return ownFolder(chosen)
}

/** A new private folder that can hold an overlay's writes. */
export function makeTemporary(): string {
  const folder = join(mainFolder(), String(counter++))
  mkdirSync(folder)
  return folder
}

/** What a lock holds, and how a staging folder's name ends, for them to be known as this process's. */
export const ownMark = (): string => basename(mainFolder())

/** Has `path` removed if this process dies. Returns how to take that back. */
export function removeIfKilled(path: string): () => void {
  const link = join(mainFolder(), 'litter', String(counter++))
  symlinkSync(path, link)
  return () => unlinkSync(link)
}

/** Clears up after processes that have ended. */
export async function sweep(): Promise<void> {
  const abandoned = [...new Set(['/dev/shm', cacheFolder(), tmpdir()])].flatMap((parent) =>
    (lstatOf(`${parent}/.`) ? readdirSync(parent) : [])
      .filter((name) => name.startsWith(`cordon-wall-${processSpace()}-`) && hasExited(Number(name.split('-')[3])))
      .map((name) => join(parent, name))
      .filter((folder) => lstatOf(folder)?.isDirectory() && lstatOf(folder)?.uid === process.getuid?.()),
  )
  await Promise.all(abandoned.map((folder) => clearUp(folder, 'now')))
}
