// Git's refs, read from their files. Git itself must not be started in a folder that a command has written.
import { join } from 'node:path'
import { textOf } from '../../common/files.js'
import { COMMIT_ID } from '../../git/git.js'
import type { Repository } from '../../git/repository.js'

/** By git's rules for a ref's name. */
export const isRefName = (name: string): boolean =>
  /^refs\/[^/]/.test(name) && !/[\p{Cc} ~^:?*[\\\uFFFD]|\.\.|@\{|\/[./]|\.lock(\/|$)|[./]$/u.test(name)

export const targetOf = (value: string | undefined): string | undefined => /^ref: (.+)$/.exec(value ?? '')?.[1]

export function parsePacked(text = ''): Map<string, string> {
  return new Map(
    [...text.matchAll(/^([0-9a-f]{40,64}) (\S+)$/gm)].map(([, id, name]) => [name as string, id as string]),
  )
}

export const refFile = ({ gitDir, commonDir }: Repository, name: string, logs = ''): string =>
  join(name === 'HEAD' || /^refs\/(bisect|rewritten|worktree)\//.test(name) ? gitDir : commonDir, logs, name)

/** A ref's value is an object's id, or `ref: ` and another's name. */
export type RefReader = (name: string) => string | undefined

/** `read` gives the text of a file of the repository's. */
export function refReader(repository: Repository, read: (path: string) => string | undefined = textOf): RefReader {
  let packed: Map<string, string> | undefined
  return (name) => {
    const loose = read(refFile(repository, name))?.trim()
    if (loose !== undefined) return loose
    packed ??= parsePacked(read(join(repository.commonDir, 'packed-refs')))
    return packed.get(name)
  }
}

/** The object that a ref leads to. */
export function resolveRef(read: RefReader, name: string, depth = 0): string | undefined {
  const value = read(name)
  const target = targetOf(value)
  if (target === undefined) return value !== undefined && COMMIT_ID.test(value) ? value : undefined
  return depth < 5 && isRefName(target) ? resolveRef(read, target, depth + 1) : undefined
}

export const headOf = (repository: Repository): string | undefined => resolveRef(refReader(repository), 'HEAD')
