// Turns a list of mounts into bubblewrap's arguments. bubblewrap follows links as it makes mount points, with the host's
// files in reach. So in a folder that the last command could write, the host lays out the way itself.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { forceFolder, holds, isFolder, lstatOf, makeRoom } from '../common/files.js'
import { unavailable } from './bubblewrap.js'
import type { Mask } from './mask.js'

export interface Mount {
  at: string
  /** The first three are overlays, and `layer` and `cache` take writes. `private` is a folder of the wall's own. */
  kind: 'layer' | 'cache' | 'read-only' | 'private' | 'bind' | 'read-only bind'
  from?: string
}

export const takesWrites = (mount?: Mount): boolean => mount?.kind === 'layer' || mount?.kind === 'cache'
export const isOverlay = (mount?: Mount): boolean => takesWrites(mount) || mount?.kind === 'read-only'

/** The mount that a path lies in, leaving aside one at that very path. Outer mounts come first. */
export const around = (mounts: Mount[], path: string): Mount | undefined =>
  mounts.findLast(({ at }) => at !== path && holds(at, path))

/** The host's folders behind one wall's mounts. */
interface Backing {
  /** Holds every folder that `own` gives. */
  written: string
  own(use: 'upper' | 'work' | 'private', at: string): string
  masks: Map<string, Mask>
  emptyFolder: string
  emptyFile: string
}

function machineMountPoints(): string[] {
  const unescaped = (_: string, code: string): string => String.fromCharCode(Number.parseInt(code, 8))
  return readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .map((line) => (line.split(' ')[4] ?? '').replace(/\\(\d{3})/g, unescaped))
}

function overlay(mount: Mount, { written, own, masks, emptyFolder }: Backing): string[] {
  const { at, from = at } = mount
  const layers = masks.get(at)?.over(from) ?? []
  // An overlay that takes no writes needs two layers.
  if (layers.length === 0 && !takesWrites(mount)) layers.push(emptyFolder)
  const lower = [from, ...layers].flatMap((path) => ['--overlay-src', path])
  if (!takesWrites(mount)) return [...lower, '--ro-overlay', at]
  const folders = [own('upper', at), own('work', at)]
  for (const folder of folders) forceFolder(written, folder)
  return [...lower, '--overlay', ...folders, at]
}

/** In a user namespace, no overlay can lie over a folder in which something is mounted. */
function withoutOverlay(
  { at, kind, from = at }: Mount,
  inner: string,
  { masks, emptyFolder, emptyFile }: Backing,
): string[] {
  if (kind === 'layer')
    throw unavailable(`another file system is mounted inside the project, at ${inner}. Unmount it, or run in a clone.`)
  const hidden = masks.get(at)?.hidden.map(String) ?? []
  const covers = hidden
    .filter(lstatOf)
    .flatMap((path) => ['--ro-bind', isFolder(path) ? emptyFolder : emptyFile, join(at, relative(from, path))])
  return ['--ro-bind', from, at, ...covers]
}

/** `links` and `files` are to appear in the view too, by path. A file is put only in a private folder, and only once. */
export function mountArguments(
  mounts: Mount[],
  links: Map<string, string>,
  files: Map<string, string>,
  backing: Backing,
): string[] {
  const busy = machineMountPoints()

  /** Where a path is on the host, if a command can write there. */
  function placeOf(path: string): { top: string; path: string; isPrivate: boolean } | undefined {
    const parent = around(mounts, path)
    const isPrivate = parent?.kind === 'private'
    if (!parent || !(isPrivate || takesWrites(parent))) return undefined
    const top = backing.own(isPrivate ? 'private' : 'upper', parent.at)
    const way = relative(parent.at, path)
    const isTouched = isPrivate || lstatOf(join(top, way.split('/')[0] as string))
    return isTouched ? { top, path: join(top, way), isPrivate } : undefined
  }

  const args = mounts.flatMap((mount) => {
    const { at, kind, from = at } = mount
    const place = placeOf(at)
    if (place && kind !== 'private' && !isFolder(from)) makeRoom(place.top, place.path)
    else if (place) forceFolder(place.top, place.path)
    if (kind === 'bind') return ['--bind', from, at]
    if (kind === 'read-only bind') return ['--ro-bind', from, at]
    if (kind === 'private') {
      forceFolder(backing.written, backing.own(kind, at))
      return ['--bind', backing.own(kind, at), at]
    }
    const inner = busy.find((point) => point !== from && holds(from, point))
    return inner === undefined ? overlay(mount, backing) : withoutOverlay(mount, inner, backing)
  })
  for (const [path, target] of links) {
    const place = placeOf(path)
    if (place?.isPrivate) {
      makeRoom(place.top, place.path)
      symlinkSync(target, place.path)
    } else if (!mounts.some(({ at }) => holds(at, path) || holds(path, at)) && !/^\/(proc|dev)\//.test(path))
      args.push('--symlink', target, path)
  }
  for (const [path, text] of files) {
    const place = placeOf(path)
    if (!place?.isPrivate || lstatOf(place.path)) continue
    makeRoom(place.top, place.path)
    writeFileSync(place.path, text)
  }
  return args
}
