import { readdirSync, realpathSync } from 'node:fs'
import { join, relative, sep } from 'node:path'
import { isInside } from '../../contract/programs.js'
import { SECRET_PATTERNS } from '../../policy/guarded-names.js'
import { pathGuard } from '../../policy/path-guard.js'

function inAnyCase(glob: string): string {
  return glob.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`)
}

/** Files under an innocent name that a link such as `.env` leads to. An odd character becomes a wildcard. */
function linkedSecrets(cwd: string): string[] {
  const root = realpathSync.native(cwd)
  const guard = pathGuard(root)
  return readdirSync(root, { withFileTypes: true })
    .filter((entry) => entry.isSymbolicLink() && !guard(entry.name, 'read').allowed)
    .flatMap(({ name }) => {
      try {
        return realpathSync.native(join(root, name))
      } catch {
        return []
      }
    })
    .filter((target) => target !== root && isInside(root, target))
    .map((target) =>
      relative(root, target)
        .replaceAll(sep, '/')
        .replace(/[^\w./-]+/g, '*'),
    )
}

/** The path guard's secrets as globs from `cwd`, for a program that does its own searching. */
export function secretGlobs(cwd: string): string[] {
  return [...SECRET_PATTERNS.map((pattern) => `**/${inAnyCase(pattern)}`), ...linkedSecrets(cwd)]
}
