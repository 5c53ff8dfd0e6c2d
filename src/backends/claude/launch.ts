import type { AgentRequest } from '../../contract/backend.js'
import type { Json } from '../../contract/json.js'
import type { ToolName } from '../../contract/policy.js'
import { secretGlobs } from '../shared/secret-globs.js'
import type { OperatorSetup } from './operator.js'

const ARGUMENTS = [
  ...['--print', '--verbose', '--input-format=stream-json', '--output-format=stream-json'],
  ...['--include-partial-messages', '--no-session-persistence'],
  // None of the project's hooks, helpers, servers or settings, and no file tool outside the project.
  ...['--restricted', '--strict-mcp-config', '--disable-slash-commands'],
  // Cordon answers each permission question itself.
  ...['--permission-mode=default', '--permission-prompt-tool=stdio'],
]

const VARIABLES = {
  CLAUDE_CODE_DISABLE_WORKFLOWS: '1',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
  // Or it would run git, under the project's configuration, before the first turn.
  CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: '1',
  DISABLE_AUTOUPDATER: '1',
  MAX_STRUCTURED_OUTPUT_RETRIES: '1',
  // With none, it would neither renew an expired login nor tell the provider's Retry-After.
  // When it announces a retry for load, Cordon calls that retry off.
  CLAUDE_CODE_MAX_RETRIES: '1',
  CLAUDE_CODE_RETRY_WATCHDOG: undefined,
  // It overrides --effort.
  CLAUDE_CODE_EFFORT_LEVEL: undefined,
}

export function offeredTools(request: AgentRequest): ToolName[] {
  return [...request.tools, ...request.askableTools]
}

/** Each value is joined to its flag, so none can pass for another option. Long texts go by standard input. */
export function launchArguments(request: AgentRequest, operator: OperatorSetup, settingsFile: string): string[] {
  const values = {
    settings: settingsFile,
    tools: offeredTools(request).join(','),
    model: request.model,
    effort: request.effort,
    'max-turns': request.definition?.maxTurns,
  }
  return [
    ...ARGUMENTS,
    ...Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
    // Claude Code drops a whole settings file over one value that it dislikes, so no deny rule goes there.
    ...operator.deny.map((rule) => `--disallowedTools=${rule}`),
    // These keep secrets out of Grep's and Glob's results.
    ...secretGlobs(request.cwd).map((glob) => `--disallowedTools=Read(./${glob})`),
  ]
}

export function launchEnvironment(request: AgentRequest, operator: OperatorSetup): NodeJS.ProcessEnv {
  // To Claude Code this is a main conversation, which on a subscription would get the dearer hour.
  return { ...operator.env, ...VARIABLES, CLAUDE_CODE_PROMPT_CACHE_TTL: request.promptCacheTtl ?? '5m' }
}

export function launchSettings(request: AgentRequest, operator: OperatorSetup): Json {
  return {
    ...operator.settings,
    permissions: { ask: offeredTools(request) },
    // Or another Claude Code session on this machine could add to the agent's prompt.
    crossSessionInbound: 'refuse',
  }
}
