// Claude Code's settings and variables for workflows and subagents that have no effect here, each with what to do.

const USE_DENY = 'To keep agents of a type from starting, deny Agent(name).'
const ANY_SIZE = 'The size guideline sets when a workflow counts as large.'

const VARIABLES: Record<string, string> = {
  CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: 'Use --concurrency.',
  CLAUDE_CODE_MAX_SUBAGENTS_PER_SESSION: 'Use --max-agents.',
  CLAUDE_CODE_MAX_TURNS: 'Give an agent definition maxTurns.',
  CLAUDE_CODE_DISABLE_EXPLORE_PLAN_AGENTS: USE_DENY,
  CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS: USE_DENY,
  CLAUDE_CODE_WORKFLOW_SIZE_WARNING_AGENTS: ANY_SIZE,
  CLAUDE_CODE_WORKFLOW_SIZE_WARNING_TOKENS: ANY_SIZE,
  CLAUDE_CODE_SAFE_MODE: 'Saved workflows, agent definitions and hooks still load.',
  CLAUDE_SUBAGENT_BG_SHELL_MAX_MS: "No command outlives its agent's call.",
  TASK_MAX_OUTPUT_LENGTH: 'A script gets each answer whole.',
}

const KEYS: Record<string, string> = {
  worktree: "A worktree is a whole checkout of the project's HEAD.",
  strictPluginOnlyCustomization: `Agent definitions load from every folder. ${USE_DENY}`,
  fallbackModel: 'The run waits for a model that is overloaded.',
}

/** Hooks that Claude Code runs around a subagent. */
const HOOKS = ['SubagentStart', 'SubagentStop']

export const isSwitchedOff = (text: string): boolean => /^(|0|false|no|off)$/i.test(text.trim())

/** `file` is the settings file whose `env` holds them, if any. */
export function unsupportedVariables(env: Record<string, unknown>, file?: string): string[] {
  return Object.entries(VARIABLES)
    .filter(([name]) => !isSwitchedOff(String(env[name] ?? '')))
    .map(([name, advice]) => `${name}${file ? ` in ${file}` : ''} is ignored. ${advice}`)
}

export function unsupportedKeys(settings: Record<string, unknown>, file: string): string[] {
  const hooks = HOOKS.filter((event) => Object(settings.hooks)[event]?.length > 0)
  return [
    ...Object.entries(KEYS).flatMap(([key, advice]) =>
      settings[key] ? `${key} in ${file} is ignored. ${advice}` : [],
    ),
    ...hooks.map((event) => `hooks.${event} in ${file} is ignored. Only PreToolUse hooks run.`),
  ]
}
