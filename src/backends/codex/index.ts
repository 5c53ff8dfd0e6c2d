import { join } from 'node:path'
import { homeFolder } from '../../common/locations.js'
import { smallText } from '../../common/repository.js'
import type { Backend, BackendTraits } from '../../contract/backend.js'
import { checkTools } from '../../tools/toolbox.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { askingAgainIfEmpty } from '../shared/answers.js'
import { conversingBackend } from '../shared/conversations.js'
import { requirePrices } from '../shared/prices.js'
import { type AgentCli, type CliOptions, programFinder } from '../shared/program.js'
import { startingOver } from '../shared/starting-over.js'
import { startServer } from './launch.js'
import { CodexSession, codexLending } from './session.js'

const CODEX: AgentCli = { name: 'codex', oldest: '0.177.0', npmPackage: '@openai/codex' }

/** Runs each agent in a Codex process of its own, which has no access to the machine, only Cordon's tools. */
export function codexBackend(options: CliOptions = {}): Backend {
  const findCodex = programFinder(CODEX, options)
  const backend = conversingBackend(async (request) => {
    const { root = request.cwd } = request
    return new CodexSession(startServer(await findCodex(root), root, options), request, options)
  })
  const traits: BackendTraits = {
    name: 'codex',
    localProcess: true,
    borrowsTools: true,
    promptCache: true,
    measures: { tokens: true },
    describe({ model, effort }) {
      const { env = process.env } = options
      // These name the default model and its provider, and add to every prompt.
      const home = env.CODEX_HOME || join(env.HOME || homeFolder(), '.codex')
      const own = ['config.toml', 'AGENTS.md', 'AGENTS.override.md'].map((name) => smallText(join(home, name)))
      return { service: ['codex', env.OPENAI_BASE_URL, own], model, effort, tools: () => codexLending(options) }
    },
    async preflight(run) {
      await Promise.all([findCodex(run.cwd), checkTools(run, options)])
      // Codex tells its default model only once a thread has started.
      const named = run.models?.filter((model) => model !== undefined)
      await requirePrices(named, { prices: options.prices })
    },
    // It keeps nothing between calls, but its callers were told to end it.
    close: async () => {},
  }
  return withModelNames(askingAgainIfEmpty(startingOver(Object.assign(backend, { traits }))), DIALECTS.codex, options)
}
