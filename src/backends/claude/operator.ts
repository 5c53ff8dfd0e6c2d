import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { homeFolder } from '../../common/locations.js'
import { messageOf, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import type { Json } from '../../contract/json.js'
import { agentEnvironment, isListed } from '../../process/environment.js'
import { MAX_FILE_BYTES } from '../../tools/disk.js'
import { SERVER_NAME } from '../../tools/mcp-server.js'
import type { BorrowOptions } from '../../tools/tool.js'
import type { CliOptions } from '../shared/program.js'

/** Not all of `CLAUDE_*`: some of those would tie an agent to the Claude Code session that started Cordon. */
const VARIABLES = [
  ...['ANTHROPIC_*', 'CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CODE_API_KEY_HELPER_TTL_MS', 'CLAUDE_CODE_CLIENT_*'],
  ...['CLAUDE_CODE_CERT_STORE', 'CLAUDE_CODE_PROXY_*', 'CLAUDE_CODE_USE_*', 'CLAUDE_CODE_SKIP_*'],
  ...['CLAUDE_CODE_DISABLE_*', 'DISABLE_*', 'DO_NOT_TRACK', 'CLAUDE_CODE_ENABLE_TELEMETRY', 'OTEL_*'],
  ...['CLAUDE_CODE_MAX_OUTPUT_TOKENS', 'CLAUDE_CODE_MAX_CONTEXT_TOKENS', 'MAX_THINKING_TOKENS', 'API_TIMEOUT_MS'],
  ...['CLAUDE_CODE_EXTRA_BODY', 'CLAUDE_CODE_ATTRIBUTION_HEADER', 'CLAUDE_CODE_GIT_BASH_PATH'],
]

/** A cloud's credentials reach agents only when the model is served from that cloud. */
const CLOUDS = [
  {
    switches: ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_MANTLE', 'CLAUDE_CODE_USE_ANTHROPIC_AWS'],
    names: ['AWS_*'],
  },
  { switches: ['CLAUDE_CODE_USE_VERTEX'], names: ['GOOGLE_*', 'GCLOUD_*', 'CLOUDSDK_*', 'CLOUD_ML_*', 'VERTEX_*'] },
  { switches: ['CLAUDE_CODE_USE_FOUNDRY'], names: ['AZURE_*', 'IDENTITY_ENDPOINT', 'IDENTITY_HEADER'] },
]

/** `--restricted` drops the user's settings. These say how to log in and which model to use, so they are put back. */
const KEPT_SETTINGS = [
  ...['apiKeyHelper', 'customHeadersHelper', 'proxyAuthHelper', 'otelHeadersHelper'],
  ...['awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh', 'forceLoginMethod', 'forceLoginOrgUUID'],
  ...['model', 'modelOverrides', 'effortLevel', 'alwaysThinkingEnabled'],
]

/** What agents take over from the operator's own Claude Code. */
export interface OperatorSetup {
  env: NodeJS.ProcessEnv
  settings: Record<string, Json>
  tools: BorrowOptions
}

interface UserSettings {
  env?: Record<string, Json>
}

function readUserSettings(file: string): UserSettings {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)).trim() || '{}') ?? {}
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return {}
    const fault = printableLine(messageOf(error))
    throw cordonError('invalid-settings', `${file} cannot be read: ${fault}. Fix or remove it.`)
  }
}

export function operatorSetup(cwd: string, { env = process.env, passEnv = [] }: CliOptions): OperatorSetup {
  // Left relative, it would name a folder of the project.
  const moved = env.CLAUDE_CONFIG_DIR ? resolve(env.CLAUDE_CONFIG_DIR) : undefined
  const folder = moved ?? join(env.HOME || homeFolder(), '.claude')
  const user = readUserSettings(join(folder, 'settings.json'))
  const own = Object.fromEntries(Object.entries(user.env ?? {}).map(([name, value]) => [name, String(value)]))
  const merged = { ...env, ...own }
  const on = Object.keys(merged).filter((name) => !/^(0|false|)$/i.test(merged[name] ?? ''))
  const clouds = CLOUDS.filter(({ switches }) => on.some((name) => isListed(name, switches)))
  const names = [...VARIABLES, ...clouds.flatMap((cloud) => cloud.names), ...Object.keys(own), ...passEnv]
  return {
    env: { ...agentEnvironment(cwd, names, merged), CLAUDE_CONFIG_DIR: moved },
    settings: Object.fromEntries(Object.entries(user).filter(([key]) => KEPT_SETTINGS.includes(key))),
    tools: {
      env: merged,
      passEnv: [...Object.keys(own), ...passEnv],
      claudeFolder: folder,
      showsPictures: true,
      mediaLimits: { documentBytes: MAX_FILE_BYTES },
      longestName: 64 - LENT_PREFIX.length,
    },
  }
}

/** What the names of Cordon's tools begin with, in Claude Code. */
export const LENT_PREFIX = `mcp__${SERVER_NAME}__`
