import { sep } from 'node:path'
import { SECRET_PATTERNS } from './guarded-names.js'
import { nameMatcher } from './path-patterns.js'

const TEMPLATE =
  /^\.env(rc)?([._-][\w.-]+)?[._-](example|sample|template|tmpl|tpl|dist)$|^([\w.-]*[._-])?(example|sample|template)\.(env|tfvars)$/i

const hasSecretName = nameMatcher(SECRET_PATTERNS)

/** A template such as `.env.example` is no secret. That excuses only a path's last name, and only as it is spelled. */
export function isSecret(path: string): boolean {
  if (!hasSecretName(path)) return false
  const start = path.lastIndexOf(sep) + 1
  return !TEMPLATE.test(path.slice(start)) || hasSecretName(path.slice(0, start))
}
