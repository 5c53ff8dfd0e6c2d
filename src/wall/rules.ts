// The path rules, as the wall applies them. They are those of the file tools, with one exception and a few additions
// for what only a command can make.
import { dirname, resolve } from 'node:path'
import { holds, lstatOf } from '../common/files.js'
import { realPath } from '../policy/folders.js'
import { isSecret, PROTECTED_PATTERNS, SECRET_PATTERNS } from '../policy/guarded-names.js'
import type { Access, PathGuard } from '../policy/path-guard.js'
import type { Refusal } from '../policy/rules.js'
import type { Layout } from './layout.js'
import { type AnyPath, survey } from './survey.js'
import type { WallOptions } from './types.js'

/** Packages ship lists of public certificates, such as pip's `cacert.pem`, and fail without them. */
const PACKAGED_CERTIFICATE = /\/(node_modules|site-packages|dist-packages|gems)\/[^.].*\.pem$/s

/** `workflows` and its kin are guarded only below a certain folder, which a link could stand in for. */
const SECOND_PARTS = [...SECRET_PATTERNS, ...PROTECTED_PATTERNS].flatMap((pattern) => pattern.split('/')[1] ?? [])

export interface WallRules {
  hides(path: string): boolean
  /** Why a file may not be written or deleted under this name. */
  refusal(path: string): Refusal | undefined
  /** Why `path` may not become a link, whatever its target. */
  linkRefusal(path: string): Refusal | undefined
  /** Why a link at `path` may not lead to `target`. The user's own programs would follow it. */
  targetRefusal(path: string, target: string): Refusal | undefined
}

/** `obeyed` gives further paths that git runs or reads, and `isShown` says whether a command sees a path anyway. */
export function wallRules(
  paths: PathGuard,
  { state, root, added = [] }: Pick<Layout, 'state' | 'root'> & Partial<Layout>,
  obeyed: () => string[] = () => [],
  isShown: (path: string) => boolean = () => false,
): WallRules {
  const byName = (path: string, access: Access): Refusal | undefined =>
    PACKAGED_CERTIFICATE.test(path)
      ? (paths.denial(path, access) ?? paths.byName(path.slice(0, -'.pem'.length), access))
      : paths.byName(path, access)

  function refusal(path: string): Refusal | undefined {
    if (state.some((folder) => holds(folder, path))) return { reason: "it is part of Cordon's own files" }
    const isObeyed = obeyed().some((place) => holds(place, path)) && !paths.byName(path, 'write')
    return isObeyed ? { reason: "git's configuration names it as a hook or an include" } : byName(path, 'write')
  }

  return {
    hides: (path) => paths.mayHide(path) && byName(path, 'read') !== undefined,
    refusal,
    linkRefusal(path) {
      const above = [...obeyed(), ...state, ...paths.protectedPlaces, ...paths.deniedPlaces.map(({ folder }) => folder)]
      if (above.some((place) => holds(path, place))) return { reason: 'a guarded path would lead through this link' }
      return SECOND_PARTS.map((name) => refusal(`${path}/${name}`)).find(Boolean)
    },
    targetRefusal(path, target) {
      const ends = [
        resolve(dirname(path), target),
        realPath(target.startsWith('/') ? target : `${dirname(path)}/${target}`),
      ]
      const isBad = (end: string): boolean =>
        [{ root }, ...added].some((place) => holds(place.root, end)) ? refusal(end) !== undefined : !isShown(end)
      // Where `name/..` leads depends on whether `name` is a link, which a later command can decide.
      const isUnsure = /(^|\/)(?!\.\.?\/)[^/]+\/(\.?\/)*\.\.(\/|$)/.test(target)
      return isUnsure || ends.some(isBad)
        ? { reason: 'it is a link to a guarded path, or out of the project' }
        : undefined
    },
  }
}

/** What deny rules cover in the folders that are `shown` beside the project. */
export async function deniedOutside(
  { paths, pathsKey }: WallOptions,
  { layers }: Layout,
  shown: string[],
): Promise<AnyPath[]> {
  const isDenied = (path: string): boolean => paths.denial(path, 'read') !== undefined
  const denied: AnyPath[] = []
  for (const folder of new Set(paths.deniedPlaces.map((place) => realPath(place.folder)))) {
    if (layers.some((layer) => holds(layer, folder)) || !lstatOf(folder)) continue
    if (isDenied(folder)) denied.push(folder)
    else {
      for (const top of shown.flatMap((at) => (holds(folder, at) ? at : holds(at, folder) ? folder : [])))
        denied.push(...(await survey(`denied\0${pathsKey}`, top, isDenied)).hidden)
    }
  }
  return denied
}

/** The secrets in folders that PATH leads to. */
export async function secretsOutside(folders: string[]): Promise<AnyPath[]> {
  const found = await Promise.all(
    folders.map((folder) => survey('secrets', folder, (path) => isSecret(path) && !PACKAGED_CERTIFICATE.test(path))),
  )
  return found.flatMap(({ hidden, configs }) => [...hidden, ...configs])
}
