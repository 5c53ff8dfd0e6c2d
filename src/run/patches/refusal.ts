// A patch is an agent's work, so it may write only what the run's policy let that agent write.
import { existsSync } from 'node:fs'
import { join, relative, resolve, sep } from 'node:path'
import type { RunStarted } from '../../contract/events.js'
import { projectRoot, realPath } from '../../policy/folders.js'
import { pathGuard } from '../../policy/path-guard.js'
import { parseAllowedPath } from '../../policy/path-patterns.js'
import { parseRule } from '../../policy/rules.js'
import type { PatchRefusal } from '../../worktree/unpack.js'

/** For the checkout that holds the folder `into`, which must exist. */
export function refusalFor({ cwd, policy, lock }: RunStarted, into: string): PatchRefusal {
  // The policy's patterns start in the run's folder, and a patch's paths at the root. Where that folder is gone, `into` stands for it.
  const folder = existsSync(cwd) ? realPath(cwd) : into
  const top = projectRoot(folder)
  const way = relative(top, folder).split(sep).filter(Boolean)
  const escaped = way.map((name) => `${name.replace(/[*?[\]{}\\]/g, '\\$&')}/`).join('')
  const allowed = policy.paths?.map((pattern) => escaped + parseAllowedPath(pattern, cwd))
  const root = projectRoot(into)
  const protectedFolders = lock?.file === undefined ? [] : [resolve(folder, lock.file)]
  const guard = pathGuard(root, { allowed, protectedFolders, original: top })
  const { denial } = pathGuard(folder, { deny: policy.deny?.map((rule) => parseRule(rule)) })
  return (path) => {
    const denied = denial(join(top, path), 'write') ?? denial(join(root, path), 'write')
    const verdict = guard(path, 'write')
    return denied?.reason ?? (verdict.allowed ? undefined : verdict.reason)
  }
}
