// Each pattern names a file or folder at any depth, in any letter case, and covers all that lies below it.
import { sep } from 'node:path'
import { fold, nameMatcher } from './path-patterns.js'

/** What agents may neither read nor write. */
export const SECRET_PATTERNS: readonly string[] = [
  ...['.env*', '*.env', '.dev.vars', '*.tfvars', '*.tfstate', '*.tfstate.backup'],
  ...['*.pem', '*.key', '*.p8', '*.p12', '*.pfx', '*.jks', '*.keystore', '*.ppk', '*.kdbx'],
  ...['id_rsa*', 'id_dsa*', 'id_ecdsa*', 'id_ed25519*', '.ssh', '.gnupg'],
  ...['.aws', '.azure', '.kube', '.config/gcloud', '.config/gh', '.docker/config.json'],
  ...['.netrc', '_netrc', '.npmrc', '.pypirc', '.pgpass', '.htpasswd', '.vault-token'],
  ...['.git-credentials', '.git/config', 'credentials.json', '.credentials.json', 'service-account*.json'],
  ...['.claude.json', '.codex/auth.json', '.gemini/oauth_creds.json'],
]

/** What agents may read and not write, because another program runs it or obeys it without asking. */
export const PROTECTED_PATTERNS: readonly string[] = [
  ...['.git', '.gitconfig', '.gitmodules', '.gitattributes', '.hg', '.jj', '.svn'],
  ...['.husky', '.githooks', '.pre-commit-config.yaml', 'lefthook.yml', '.lefthook.yml'],
  ...['.claude', '.claude-plugin', '.codex', '.gemini', '.agents', '.qwen', '.cursor', '.windsurf', '.continue'],
  ...['.opencode', 'opencode.json', 'opencode.jsonc', '.aider*', '.roo', '.kiro', '.mcp.json', '.cordon'],
  ...['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', 'AGENTS.override.md', 'GEMINI.md', 'QWEN.md', '.geminiignore'],
  ...['.cursorrules', '.windsurfrules', '.clinerules', '.github/copilot-instructions.md'],
  ...['.vscode', '.idea', '.zed', '.devcontainer', '.github/workflows', '.ripgreprc'],
  ...['.bashrc', '.bash_profile', '.bash_login', '.profile', '.zshrc', '.zshenv', '.zprofile'],
]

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
