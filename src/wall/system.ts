// The system, as a command sees it. Root owns the system's files even without capabilities, so it could read
// /etc/shadow or change the mode of /dev/null. A command therefore gets copies of both.
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { entriesOf, holds, lstatOf, pacer, runSystem, textOf } from '../common/files.js'
import type { PathGuard } from '../policy/path-guard.js'
import { unavailable } from './bubblewrap.js'
import { withoutLogins } from './git/config.js'
import { cacheFolder, makeTemporary, ownFolder } from './temporary.js'

export const SYSTEM_FOLDERS = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/libx32',
  '/nix/store',
  '/gnu/store',
]

/** Files in /etc that anyone may read, and that hold logins all the same. */
const ETC_SECRETS =
  /^\/etc\/(environment|gitconfig|npmrc|pip\.conf|fstab|claude-code|cordon|codex|secrets?|kubernetes|rancher|docker|wireguard|NetworkManager|default|sysconfig|systemd|cron[^/]*|profile\.d|apt\/auth[^/]*)$|\.(env|key|p12|pfx)$|\/\.|credential|secret|token/i
/** How a user namespace shows an owner that it does not know. */
const UNMAPPED_USER = 65_534
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'].map((name) => `/dev/${name}`)

async function copyEtc(isHidden: (path: string) => boolean): Promise<string> {
  const copy = makeTemporary()
  const pace = pacer()
  for (const folders = ['/etc']; folders.length > 0; await pace()) {
    const folder = folders.pop() as string
    mkdirSync(copy + folder)
    for (const { name } of entriesOf(folder)) {
      const path = `${folder}/${name}`
      const stats = lstatOf(path)
      if (!stats || ETC_SECRETS.test(path) || isHidden(path)) continue
      if (stats.isSymbolicLink()) symlinkSync(readlinkSync(path), copy + path)
      else if (!(stats.mode & 0o004)) continue
      else if (stats.isDirectory()) folders.push(path)
      else if (!stats.isFile() || stats.size > 8 << 20) continue
      else if (!/^\/etc\/(apt|yum|dnf|conda|xdg|uv|maven|wgetrc)/.test(path)) copyFileSync(path, copy + path)
      else writeFileSync(copy + path, withoutLogins(textOf(path, 'latin1') ?? ''), 'latin1')
    }
  }
  return `${copy}/etc`
}

const copies = new Map<string, Promise<string>>()

/** A copy of what anyone may read in /etc. */
export function etcCopy(paths: PathGuard, pathsKey: string, closed: string[]): Promise<string> {
  const inEtc = closed.filter((folder) => holds('/etc', folder))
  const isDenied = paths.deniedPlaces.some(({ folder }) => holds(folder, '/etc') || holds('/etc', folder))
  const key = [isDenied && pathsKey, ...inEtc].join('\0')
  const copy = copies.get(key) ?? copyEtc((path) => inEtc.includes(path) || (isDenied && !!paths.denial(path, 'read')))
  copies.set(key, copy)
  copy.catch(() => copies.delete(key))
  return copy
}

let devices: Promise<string> | undefined

async function copyDevices(): Promise<string> {
  for (const parent of [cacheFolder(), tmpdir(), '/dev']) {
    try {
      const folder = ownFolder(parent)
      await runSystem('cp', '-a', ...DEVICES.filter(lstatOf), folder)
      // This fails on a file system that is mounted `nodev`.
      readFileSync(join(folder, 'null'))
      return folder
    } catch {
      // The next place may serve.
    }
  }
  throw unavailable('root must be able to make device files. Run as an ordinary user, or grant CAP_MKNOD.')
}

/** The arguments that mount /dev. */
export async function deviceMounts(): Promise<string[]> {
  const owner = statSync('/dev/null').uid
  if (owner !== process.getuid?.() || owner === UNMAPPED_USER) return ['--dev', '/dev']
  if (!devices || !lstatOf(await devices.catch(() => ''))) devices = copyDevices()
  const folder = await devices
  const own = DEVICES.filter(lstatOf).flatMap((device) => {
    const copy = join(folder, device.slice('/dev/'.length))
    chmodSync(copy, 0o666)
    return ['--dev-bind', copy, device]
  })
  return ['--dev', '/dev', ...own]
}
