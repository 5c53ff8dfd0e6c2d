import type { LanguageModelV3Message } from '@ai-sdk/provider'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, type AgentErrorKind } from '../../contract/errors.js'
import type { ApiSettings } from '../config.js'
import { connect } from './connection.js'
import { converse } from './conversation.js'
import { type Env, findEndpoint } from './endpoint.js'
import { Interrupted } from './interrupted.js'
import { loadProvider, type ProviderClient } from './providers.js'
import { startSearcher } from './tools/searcher.js'

export interface ApiOptions extends ApiSettings {
  /** Where the key and the base URL are read. Default: this process's. */
  env?: Env
}

/** After these the run tries again, and the turns already paid for are still good. */
const PASSING_FAULTS: readonly AgentErrorKind[] = ['rate-limit', 'overloaded', 'unreachable']

/** Runs agents in this process, against a model's HTTP API. Throws `api-endpoint` when there is none to call. */
export function apiBackend({ env = process.env, ...settings }: ApiOptions = {}): Backend {
  const endpoint = findEndpoint(settings, env)
  const connection = connect(endpoint.baseUrl, env)
  const searcher = startSearcher()
  const interrupted = new Interrupted()
  let client: Promise<ProviderClient> | undefined
  const loadClient = (): Promise<ProviderClient> => (client ??= loadProvider(endpoint, connection.fetch))

  async function backend(request: AgentRequest, context: BackendContext): Promise<AgentReply> {
    const messages = interrupted.take(request) ?? opening(request)
    try {
      return await converse({ endpoint, client: await loadClient(), settings, searcher }, messages, request, context)
    } catch (error) {
      if (error instanceof AgentError && PASSING_FAULTS.includes(error.kind) && messages.at(-1)?.role === 'tool') {
        interrupted.keep(request, messages)
      }
      throw error
    }
  }

  const traits: Backend['traits'] = {
    name: 'api',
    promptCache: endpoint.provider !== 'compatible',
    measures: {
      tokens: endpoint.provider === 'compatible' ? undefined : true,
      cost: settings.prices ? undefined : false,
    },
    preflight: async () => void (await loadClient()),
    close: async () => void (await Promise.all([connection.close(), searcher.close()])),
  }
  return Object.assign(backend, { traits })
}

/** A prompt is only ever a text part, so no address in it is fetched and no path in it is read. */
function opening({ prompt, followUp }: AgentRequest): LanguageModelV3Message[] {
  const earlier = (followUp?.conversation ?? []) as unknown as LanguageModelV3Message[]
  const text = followUp?.message ?? prompt
  return [
    ...earlier,
    { role: 'user', content: [{ type: 'text', text: text.trim() === '' ? '(no instructions)' : text }] },
  ]
}
