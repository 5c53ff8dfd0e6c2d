// The refs of an agent's own repository, read as data: git never runs with the configuration that the agent left.
import { readdirSync, readFileSync } from 'node:fs'
import { COMMIT_ID } from '../git/git.js'
import { bytesOf, type GitPath, statInside } from '../git/paths.js'

const MAX_BYTES = 64 << 20
const MAX_DEPTH = 32

/** A file of `tree/.git`. Empty for anything else, such as a link, or a pipe, which would never end. */
export function gitFile(tree: string, name: GitPath): string {
  const stats = statInside(tree, `.git/${name}`)
  return stats?.isFile() && stats.size < MAX_BYTES ? readFileSync(bytesOf(tree, `.git/${name}`), 'latin1') : ''
}

/** Reads lines of an id and a name, as in `packed-refs`. */
export function parseRefs(text: string): Map<GitPath, string> {
  return new Map([...text.matchAll(/^([0-9a-f]+) ([^ \n]+)$/gm)].map(([, id = '', name = '']) => [name, id]))
}

/** The branches and the stash that are not as they were `lent`, each with its commit. */
export function movedRefs(tree: string, lent: ReadonlyMap<GitPath, string>): Map<GitPath, string> {
  const refs = parseRefs(gitFile(tree, 'packed-refs'))
  const visit = (name: GitPath, depth: number): void => {
    const stats = statInside(tree, `.git/${name}`)
    if (stats?.isFile()) refs.set(name, gitFile(tree, name).trim())
    else if (stats?.isDirectory() && depth < MAX_DEPTH)
      for (const inner of readdirSync(bytesOf(tree, `.git/${name}`), 'latin1')) visit(`${name}/${inner}`, depth + 1)
  }
  for (const name of ['refs/heads', 'refs/stash']) visit(name, 0)
  return new Map(
    [...refs].filter(
      ([name, id]) => /^refs\/(heads\/|stash$)/.test(name) && COMMIT_ID.test(id) && lent.get(name) !== id,
    ),
  )
}
