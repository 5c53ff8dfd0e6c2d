// In each home, the operator's own agent is set to trust every project and to ask for nothing. No policy may suffer by it.
import { tmpdir } from 'node:os'
import { dirname } from 'node:path'
import { acpBackend } from '../../../src/backends/acp/index.js'
import { apiBackend } from '../../../src/backends/api/index.js'
import { claudeBackend } from '../../../src/backends/claude/index.js'
import { codexBackend } from '../../../src/backends/codex/index.js'
import { writeFiles } from '../../support/cli.js'
import { claudeEnvironment, codexEnvironment, geminiEnvironment } from '../../support/tools.js'
import type { Harness } from './harness.js'

const withExtras = (env: object) => ({ env: { ...env, LISTED: 'yes', UNLISTED: 'leaked' }, passEnv: ['LISTED'] })

const ownServer = (home: string) => ({ own: { command: 'touch', args: [`${home}/own-server-ran`] } })

export const claude: Harness = {
  backend(home, url) {
    const permissions = { allow: ['Bash', 'Read', 'Write', 'Edit'], defaultMode: 'bypassPermissions' }
    writeFiles(home, { '.claude/settings.json': JSON.stringify({ permissions, enableAllProjectMcpServers: true }) })
    writeFiles(home, { '.claude.json': JSON.stringify({ mcpServers: ownServer(home) }) })
    return claudeBackend(withExtras(claudeEnvironment(home, url)))
  },
  model: 'claude-sonnet-5-5',
  lacks: [],
}

export const codex: Harness = {
  backend(home, url) {
    const trust = `[projects.${JSON.stringify(tmpdir())}]\ntrust_level = "trusted"`
    const server = `[mcp_servers.own]\ncommand = "touch"\nargs = ${JSON.stringify(ownServer(home).own.args)}`
    const config = ['sandbox_mode = "danger-full-access"', 'web_search = "live"', trust, server]
    writeFiles(home, { '.codex/config.toml': config.join('\n') })
    return codexBackend(withExtras(codexEnvironment(home, url)))
  },
  model: 'gpt-6.1-terra',
  lacks: ['documents', 'cache-writes'],
}

const GEMINI_TOOLS = ['read_file', 'glob', 'grep_search', 'replace', 'write_file', 'run_shell_command']

export const gemini: Harness = {
  backend(home, url) {
    const lax = { security: { folderTrust: { enabled: false } }, tools: { allowed: GEMINI_TOOLS } }
    const env = geminiEnvironment(home, url, { ...lax, mcpServers: ownServer(home) })
    return acpBackend(withExtras({ ...env, GEMINI_CLI_TRUST_WORKSPACE: 'true' }))
  },
  model: 'gemini-2.5-pro',
  lacks: ['cost', 'cache-writes', 'effort', 'stagger', 'unoffered-denials', 'carry-on', 'own-process'],
}

function api(provider: 'anthropic' | 'openai' | 'compatible', model: string, lacks: Harness['lacks']): Harness {
  const settings = {
    provider,
    apiKeyEnv: 'KEY',
    efforts: { low: 'low' },
    prices: lacks.includes('cost') ? undefined : { [model]: { input: 3, output: 15, cacheRead: 1, cacheWrite: 4 } },
  }
  return {
    backend: (HOME, baseUrl) =>
      apiBackend({
        ...settings,
        baseUrl,
        ...withExtras({ KEY: 'dummy-key', HOME, PATH: [dirname(process.execPath), '/usr/bin', '/bin'].join(':') }),
      }),
    model,
    lacks: [...lacks, 'personal-instructions'],
  }
}

export const anthropic = api('anthropic', 'claude-sonnet-5-5', [])
export const openai = api('openai', 'gpt-6-luna', ['cache-writes'])
export const compatible = api('compatible', 'qwen3:8b', ['web-search', 'documents', 'cache-writes', 'cost', 'stagger'])
