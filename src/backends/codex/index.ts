import type { Backend, BackendTraits } from '../../contract/backend.js'
import { startSearcher } from '../../tools/searcher.js'
import { DIALECTS } from '../dialects.js'
import { withModelNames } from '../models.js'
import { conversingBackend } from '../shared/conversations.js'
import { type AgentCli, type CliOptions, programFinder } from '../shared/program.js'
import { startServer } from './launch.js'
import { Session } from './session.js'

const CODEX: AgentCli = { name: 'codex', oldest: '0.177.0', npmPackage: '@openai/codex' }

/**
 * Runs each agent in a Codex process of its own.
 * Codex reads files only through a shell, which no `read` policy can allow, so it works with Cordon's tools instead.
 */
export function codexBackend(options: CliOptions = {}): Backend {
  const findCodex = programFinder(CODEX, options)
  const searcher = startSearcher()
  const backend = conversingBackend(
    async (request) => new Session(startServer(await findCodex(request.cwd), request.cwd, options), request, searcher),
  )
  const traits: BackendTraits = {
    name: 'codex',
    localProcess: true,
    promptCache: true,
    measures: { tokens: true, cost: false },
    preflight: async ({ cwd }) => void (await findCodex(cwd)),
    close: () => searcher.close(),
  }
  return withModelNames(Object.assign(backend, { traits }), DIALECTS.codex, options)
}
