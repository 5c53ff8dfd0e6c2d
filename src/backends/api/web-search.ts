// The provider's own web search. It runs inside a response, so nothing can be asked before a use.
import type { LanguageModelV3ProviderTool } from '@ai-sdk/provider'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { AgentError } from '../../contract/errors.js'
import type { Toolbox } from '../../tools/toolbox.js'
import { maySearch } from '../shared/web-search.js'
import type { ProviderClient } from './providers.js'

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
