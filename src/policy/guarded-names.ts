// Each pattern names a file or folder at any depth, in any letter case, and covers all that lies below it.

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
