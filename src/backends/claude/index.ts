import type { Backend, BackendTraits } from '../../contract/backend.js'
import { borrowTools, checkTools } from '../../tools/toolbox.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { conversingBackend } from '../shared/conversations.js'
import { type AgentCli, type CliOptions, programFinder } from '../shared/program.js'
import { startingOver } from '../shared/starting-over.js'
import { operatorSetup } from './operator.js'
import { Session } from './session.js'

// Older versions expand `@file` in a prompt whatever they are told.
const CLAUDE: AgentCli = { name: 'claude', oldest: '2.1.248', npmPackage: '@anthropic-ai/claude-code' }

/** Runs each agent in a Claude Code process of its own, with Cordon's tools in place of its own. */
export function claudeBackend(options: CliOptions = {}): Backend {
  const findClaude = programFinder(CLAUDE, options)
  const backend = conversingBackend(async (request, context) => {
    const { root = request.cwd } = request
    const program = await findClaude(root)
    const operator = operatorSetup(root, options)
    return new Session(program, request, operator, await borrowTools(request, context, operator.tools), options.prices)
  })
  const traits: BackendTraits = {
    name: 'claude',
    localProcess: true,
    borrowsTools: true,
    promptCache: true,
    measures: { tokens: true },
    async preflight(run) {
      await findClaude(run.cwd)
      await checkTools(run, operatorSetup(run.cwd, options).tools)
    },
  }
  return withModelNames(startingOver(Object.assign(backend, { traits })), DIALECTS.claude, options)
}
