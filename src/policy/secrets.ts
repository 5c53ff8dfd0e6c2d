import { sep } from 'node:path'
import { SECRET_PATTERNS } from './guarded-names.js'
import { fold, nameMatcher } from './path-patterns.js'

const TEMPLATE =
  /^\.env(rc)?([._-][\w.-]+)?[._-](example|sample|template|tmpl|tpl|dist)$|^([\w.-]*[._-])?(example|sample|template)\.(env|tfvars)$/i

const hasSecretName = nameMatcher(SECRET_PATTERNS)

/** A template such as `.env.example` is no secret. That excuses only a path's last name, and only as it is spelled. */
export function isSecret(path: string): boolean {
  if (!hasSecretName(path)) return false
  const start = path.lastIndexOf(sep) + 1
  return !TEMPLATE.test(path.slice(start)) || hasSecretName(path.slice(0, start))
}

/** Submodules and worktrees have a configuration each, and CI writes its token into all of them. */
const GIT_SECRET =
  /(^|[\\/])\.git[\\/]((modules|worktrees)[\\/].+[\\/])?(git-crypt([\\/]|$)|(config(\.[^\\/]*)?|[^\\/]*(credential|cookie)[^\\/]*)$)/s

/** Whether a path is one of the files in git's folder that hold logins or keys. */
export const isGitSecret = (path: string): boolean => GIT_SECRET.test(fold(path))
