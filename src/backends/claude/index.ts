import type { Backend, BackendTraits } from '../../contract/backend.js'
import { borrowTools, checkTools } from '../../tools/toolbox.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { conversingBackend } from '../shared/conversations.js'
import { type AgentCli, type CliOptions, programFinder } from '../shared/program.js'
import { startingOver } from '../shared/starting-over.js'
import { operatorSetup } from './operator.js'
import { ClaudeSession } from './session.js'

// Older versions expand `@file` in a prompt whatever they are told.
const CLAUDE: AgentCli = { name: 'claude', oldest: '2.1.248', npmPackage: '@anthropic-ai/claude-code' }

/** The variables that decide which model answers, and how. */
const CHOOSES_MODEL = /MODEL|BASE_URL|^CLAUDE_CODE_USE_|EXTRA_BODY|EFFORT|MAX_\w+_TOKENS/

/** Runs each agent in a Claude Code process of its own, with Cordon's tools in place of its own. */
export function claudeBackend(options: CliOptions = {}): Backend {
  const findClaude = programFinder(CLAUDE, options)
  const backend = conversingBackend(async (request, context) => {
    const { root = request.cwd } = request
    const program = await findClaude(root)
    const operator = operatorSetup(root, options)
    return new ClaudeSession(
      program,
      request,
      operator,
      await borrowTools(request, context, operator.tools),
      options.prices,
    )
  })
  const traits: BackendTraits = {
    name: 'claude',
    localProcess: true,
    borrowsTools: true,
    promptCache: true,
    measures: { tokens: true },
    describe({ cwd, model, effort }) {
      const { env, settings, tools } = operatorSetup(cwd, options)
      const variables = Object.entries(env).filter(([name]) => CHOOSES_MODEL.test(name))
      const chosen = [settings.model, settings.modelOverrides, settings.effortLevel, settings.alwaysThinkingEnabled]
      return { service: ['claude', variables.sort(), chosen], model, effort, tools: () => tools }
    },
    async preflight(run) {
      await findClaude(run.cwd)
      await checkTools(run, operatorSetup(run.cwd, options).tools)
    },
  }
  return withModelNames(startingOver(Object.assign(backend, { traits })), DIALECTS.claude, options)
}
