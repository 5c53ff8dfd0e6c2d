// Small steps on files that a project or a command has made. None follows a link, or waits on a pipe.

import { execFile } from 'node:child_process'
import { chmodSync, type Dirent, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, type Stats } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { promisify } from 'node:util'
import { tried } from './peek.js'

export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin'

export function lstatOf(path: string): Stats | undefined {
  return tried(() => lstatSync(path, { throwIfNoEntry: false }))
}

export const isFolder = (path: string): boolean => lstatOf(path)?.isDirectory() === true

export function entriesOf(folder: string): Dirent[] {
  return tried(() => readdirSync(folder, { withFileTypes: true })) ?? []
}

/** The text of a plain file, or `undefined` for anything else. */
export function textOf(path: string, encoding: BufferEncoding = 'utf8'): string | undefined {
  const stats = lstatOf(path)
  return stats?.isFile() && stats.size < 256 << 20 ? tried(() => readFileSync(path, encoding)) : undefined
}

/** Changes whenever the file does. */
export function stampOf(path: string): string {
  const stats = lstatOf(path)
  return stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : ''
}

/** `isInside`, for paths that are already absolute and normal. It is called for every file of a project. */
export function holds(folder: string, path: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/' || folder === '/')
}

/** Makes each step from `top` to `folder` a real folder, whatever a command has left in its place. */
export function forceFolder(top: string, folder: string): void {
  let at = top
  for (const name of ['', ...relative(top, folder).split('/').filter(Boolean)]) {
    at = join(at, name)
    const stats = lstatOf(at)
    if (stats?.isDirectory()) {
      if ((stats.mode & 0o700) !== 0o700) chmodSync(at, 0o700)
      continue
    }
    if (stats) rmSync(at)
    mkdirSync(at)
  }
}

/** Clears the way for a new file at `path`, below `top`. */
export function makeRoom(top: string, path: string): void {
  forceFolder(top, dirname(path))
  rmSync(path, { recursive: true, force: true })
}

export async function runSystem(program: string, ...args: string[]): Promise<void> {
  await promisify(execFile)(program, args, { cwd: '/', env: { PATH: SYSTEM_PATH } })
}

/** Also removes what is closed to its owner, or nested deeper than a path can say. */
export async function removeTree(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(async () => {
    await runSystem('chmod', '-R', 'u+rwx', folder).catch(() => {})
    await runSystem('rm', '-rf', folder)
  })
}

/** Synchronous calls are several times quicker on many small files. Await this between them, to let other work run. */
export function pacer(): () => Promise<void> | undefined {
  let last = performance.now()
  return () => {
    if (performance.now() - last < 10) return undefined
    return setImmediate().then(() => {
      last = performance.now()
    })
  }
}
