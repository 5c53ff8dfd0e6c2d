import type { LanguageModelV3, LanguageModelV3ProviderTool, SharedV3ProviderOptions } from '@ai-sdk/provider'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { AgentError } from '../../contract/errors.js'
import { MAX_FILE_BYTES } from '../../tools/disk.js'
import { MIB } from '../../tools/media/formats.js'
import type { MediaLimits } from '../../tools/tool.js'
import type { Toolbox } from '../../tools/toolbox.js'
import { maySearch } from '../shared/lending.js'
import type { Endpoint } from './endpoint.js'

/** What one request asks of a provider beyond its messages. */
interface Tuning {
  effort?: string
  /** Equal for agents whose requests begin alike. */
  cacheKey: string
}

/** What differs from one provider to the next. */
export interface ProviderClient {
  model(id: string): LanguageModelV3
  options(tuning: Tuning): SharedV3ProviderOptions
  takesEffort(modelId: string): boolean
  /** How many unions a strict schema may hold, where that is limited. */
  maxUnions?: number
  /** Given where tools are strict unless told otherwise, which would make every parameter required. */
  strictTools?: false
  /** The library's name for the provider's own web search. */
  searchTool?: `${string}.${string}`
  mediaLimits?: MediaLimits
}

// The models from before the effort parameter, which refuse a request that has it.
const CLAUDE_WITHOUT_EFFORT = /claude-(3|haiku-4|sonnet-4-(0|5|2025)|opus-4-(0|1|2025))/

/** Loads the one provider library that the endpoint needs. */
export async function loadProvider(endpoint: Endpoint, fetch: typeof globalThis.fetch): Promise<ProviderClient> {
  const { provider, baseUrl: baseURL, apiKey, authToken } = endpoint
  if (provider === 'compatible') {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
    const settings = { name: provider, baseURL, apiKey, fetch, includeUsage: true, supportsStructuredOutputs: true }
    return {
      model: createOpenAICompatible(settings).chatModel,
      options: ({ effort }) => ({ compatible: { reasoningEffort: effort } }),
      takesEffort: () => true,
    }
  }
  // These two libraries insist on a key, which a gateway may not need.
  const key = authToken ? { authToken } : { apiKey: apiKey ?? 'none' }
  if (provider === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai')
    return {
      model: createOpenAI({ baseURL, fetch, ...key }).responses,
      options: ({ effort, cacheKey }) => ({
        openai: { store: false, reasoningEffort: effort, promptCacheKey: cacheKey },
      }),
      takesEffort: () => true,
      strictTools: false,
      searchTool: 'openai.web_search',
      mediaLimits: { documentBytes: MAX_FILE_BYTES },
    }
  }
  const { createAnthropic } = await import('@ai-sdk/anthropic')
  return {
    model: createAnthropic({ baseURL, fetch, ...key }).messages,
    options: ({ effort }) => ({ anthropic: { effort } }),
    takesEffort: (modelId) => !CLAUDE_WITHOUT_EFFORT.test(modelId),
    maxUnions: 16,
    searchTool: 'anthropic.web_search_20250305',
    // A picture may be 5 MiB in base64.
    mediaLimits: { pictureBytes: 3.75 * MIB, documentBytes: MAX_FILE_BYTES },
  }
}

// The provider's own web search. It runs inside a response, so nothing can be asked before a use.

/** What Anthropic and OpenAI both list for one search, in US dollars, beside the tokens of its results. */
export const SEARCH_COST = 0.01

export function searchTools(
  { searchTool }: ProviderClient,
  toolbox: Toolbox,
  request: AgentRequest,
  report: BackendContext['report'],
): LanguageModelV3ProviderTool[] {
  if (searchTool)
    return maySearch(toolbox, request, report, 'api')
      ? [{ type: 'provider', id: searchTool, name: 'web_search', args: {} }]
      : []
  if (request.tools.includes('WebSearch'))
    report({ type: 'notice', message: 'Agents have no WebSearch on a compatible server, which offers none.' })
  return []
}

/** An account, a model or a gateway may lack it. */
export function refusesSearch({ kind, message }: AgentError): boolean {
  return ['failed', 'auth'].includes(kind) && /^HTTP 4.*web[_ ]?search/i.test(message)
}

/** What was searched for or opened. Anthropic says so in the call's input, and OpenAI in the result's action. */
export function subjectOf(inputOrAction: unknown): string | undefined {
  const { queries, query, url } = Object(inputOrAction)
  const subject = Array.isArray(queries) && queries.length > 0 ? queries.join('; ') : (query ?? url)
  return typeof subject === 'string' ? subject : undefined
}
