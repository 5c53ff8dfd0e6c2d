import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider'
import { MAX_FILE_BYTES } from '../../tools/disk.js'
import { MIB } from '../../tools/media/limits.js'
import type { MediaLimits } from '../../tools/tool.js'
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
