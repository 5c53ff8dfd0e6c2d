import type { LanguageModelV3Message } from '@ai-sdk/provider'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import type { Json } from '../../contract/json.js'
import { connect } from '../../process/connection.js'
import { checkTools } from '../../tools/toolbox.js'
import type { ApiSettings } from '../config.js'
import { DIALECTS } from '../dialects.js'
import { type ModelMaps, withModelNames } from '../models.js'
import { askingAgainIfEmpty } from '../shared/answers.js'
import { canCarryOn } from '../shared/conversations.js'
import { requirePrices } from '../shared/prices.js'
import { hasWork } from './compaction.js'
import { converse, lending } from './conversation.js'
import { type Env, findEndpoint } from './endpoint.js'
import { UNNAMED_MODEL } from './failure.js'
import { loadProvider, type ProviderClient } from './providers.js'

/** The `api` back end's settings, and its names for models. */
export interface ApiOptions extends ApiSettings, ModelMaps {
  /** Where the key and the base URL are read. Default: this process's. */
  env?: Env
  /** Variables that an open shell gets beside the allow-list. */
  passEnv?: readonly string[]
}

/** A conversation between tries. One that was `cutShort` ends in tool results or a message, which the model has yet to answer. */
interface Earlier {
  messages: LanguageModelV3Message[]
  cutShort?: true
}

/** Runs agents in this process, against a model's HTTP API. Throws `api-endpoint` when there is none to call. */
export function apiBackend({ env = process.env, passEnv, models, efforts, ...settings }: ApiOptions = {}): Backend {
  const endpoint = findEndpoint(settings, env)
  const connection = connect(endpoint.baseUrl, env)
  // A host may give `env` for the key alone, and commands still need a PATH and a home.
  const tools = { env: { ...process.env, ...env }, passEnv }
  const identity = [
    'api',
    endpoint.provider,
    endpoint.baseUrl,
    settings.maxTurns,
    settings.maxOutputTokens,
    settings.strictSchemas,
    settings.contextTokens,
  ]
  const refusedSchemas = new Set<string>()
  const refusedSearches = new Set<string>()
  let client: Promise<ProviderClient> | undefined
  const loadClient = (): Promise<ProviderClient> => (client ??= loadProvider(endpoint, connection.fetch))

  async function backend(request: AgentRequest, context: BackendContext): Promise<AgentReply> {
    const messages = opening(request)
    try {
      const service = { endpoint, client: await loadClient(), settings, tools, refusedSchemas, refusedSearches }
      return { ...(await converse(service, messages, request, context)), conversation: asJson({ messages }) }
    } catch (error) {
      if (canCarryOn(error) && hasWork(messages) && messages.at(-1)?.role !== 'assistant')
        error.conversation = asJson({ messages, cutShort: true })
      throw error
    }
  }

  const traits: Backend['traits'] = {
    name: 'api',
    borrowsTools: true,
    promptCache: endpoint.provider !== 'compatible',
    measures: {
      tokens: endpoint.provider === 'compatible' ? undefined : true,
    },
    describe: ({ model, effort }) => ({
      service: identity,
      model,
      effort,
      tools: async () => lending(tools, await loadClient()),
    }),
    async preflight(run) {
      await Promise.all([loadClient(), checkTools(run, tools)])
      const named = run.models?.map((model) => model ?? UNNAMED_MODEL)
      await requirePrices(named, { prices: settings.prices, baseUrl: endpoint.baseUrl })
    },
    close: async () => void (await connection.close()),
  }
  return withModelNames(askingAgainIfEmpty(Object.assign(backend, { traits })), DIALECTS[endpoint.provider], {
    models,
    efforts,
  })
}

function asJson(earlier: Earlier): Json {
  return earlier as unknown as Json
}

/** A prompt is only ever a text part, so no address in it is fetched and no path in it is read. */
function opening({ prompt, followUp }: AgentRequest): LanguageModelV3Message[] {
  const earlier = (followUp?.conversation ?? { messages: [] }) as unknown as Earlier
  if (earlier.cutShort) return [...earlier.messages]
  const text = followUp?.message ?? prompt
  return [
    ...earlier.messages,
    { role: 'user', content: [{ type: 'text', text: text.trim() === '' ? '(no instructions)' : text }] },
  ]
}
