import type { AgentRequest } from '../../contract/backend.js'
import type { Json } from '../../contract/json.js'
import type { Toolbox } from '../../tools/toolbox.js'
import type { OperatorSetup } from './operator.js'

const ARGUMENTS = [
  ...['--print', '--verbose', '--input-format=stream-json', '--output-format=stream-json'],
  ...['--include-partial-messages', '--no-session-persistence'],
  // None of the project's hooks, helpers, servers or settings.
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
  // Or it would cut a result that Cordon's tools have already bounded.
  MAX_MCP_OUTPUT_TOKENS: '200000',
  MAX_STRUCTURED_OUTPUT_RETRIES: '1',
  // With none, it would neither renew an expired login nor tell the provider's Retry-After.
  // When it announces a retry for load, Cordon calls that retry off.
  CLAUDE_CODE_MAX_RETRIES: '1',
  CLAUDE_CODE_RETRY_WATCHDOG: undefined,
  // It overrides --effort.
  CLAUDE_CODE_EFFORT_LEVEL: undefined,
}

/** The one tool of Claude Code's own that an agent can have. */
export const OWN_TOOL = 'WebSearch'

/** Each value is joined to its flag, so none can pass for another option. Long texts go by standard input. */
export function launchArguments(request: AgentRequest, tools: Toolbox, settingsFile: string): string[] {
  const values = {
    settings: settingsFile,
    tools: tools.has(OWN_TOOL) ? OWN_TOOL : '',
    model: request.model,
    effort: request.effort,
    'max-turns': request.definition?.maxTurns,
  }
  return [
    ...ARGUMENTS,
    ...Object.entries(values).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
  ]
}

export function launchEnvironment(request: AgentRequest, operator: OperatorSetup): NodeJS.ProcessEnv {
  // To Claude Code this is a main conversation, which on a subscription would get the dearer hour.
  return { ...operator.env, ...VARIABLES, CLAUDE_CODE_PROMPT_CACHE_TTL: request.promptCacheTtl ?? '5m' }
}

export function launchSettings(operator: OperatorSetup): Json {
  return {
    ...operator.settings,
    permissions: { ask: [OWN_TOOL] },
    // Or another Claude Code session on this machine could add to the agent's prompt.
    crossSessionInbound: 'refuse',
  }
}
