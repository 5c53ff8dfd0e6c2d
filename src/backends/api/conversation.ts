import { createHash } from 'node:crypto'
import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { count } from '../../contract/text.js'
import { addUsage, type Usage } from '../../contract/usage.js'
import type { BorrowOptions } from '../../tools/tool.js'
import { borrowTools, type Toolbox } from '../../tools/toolbox.js'
import type { ApiSettings } from '../config.js'
import { agentBriefing } from '../shared/briefing.js'
import { schemaInstruction, strictSchema } from '../shared/strict-schema.js'
import type { Endpoint } from './endpoint.js'
import { describeFailure, UNNAMED_MODEL } from './failure.js'
import type { ProviderClient } from './providers.js'
import { functionTools, runCalls } from './tools.js'
import { streamTurn, type Turn } from './turn.js'
import { priced } from './usage.js'

/** What all of one back end's conversations share. */
export interface Service {
  endpoint: Endpoint
  client: ProviderClient
  settings: ApiSettings
  tools: BorrowOptions
}

const DEFAULT_MAX_TURNS = 200

// It names no folder, so that agents in different worktrees still share a cached prefix.
const ABOUT_TOOLS = "Your tools work on one project. Give paths relative to the project's folder."

/** Goes on from `messages` until the model answers. Each finished turn is added to them, so a failed try can be continued. */
export async function converse(
  service: Service,
  messages: LanguageModelV3Message[],
  request: AgentRequest,
  context: BackendContext,
): Promise<AgentReply> {
  const { endpoint, client, settings } = service
  const modelId = request.model ?? UNNAMED_MODEL
  const model = client.model(modelId)
  const toolbox = await borrowTools(request, context, service.tools)
  const { system, restore, ...options } = prepare(service, request, context, toolbox)
  const maxTurns = Math.min(
    request.definition?.maxTurns ?? Number.POSITIVE_INFINITY,
    settings.maxTurns ?? DEFAULT_MAX_TURNS,
  )
  const price = Object.entries(settings.prices ?? {}).find(([id]) => id === modelId)?.[1]
  const ttl = endpoint.provider === 'anthropic' ? request.promptCacheTtl : undefined
  let usage: Usage = {}
  let tokens: Usage = {}

  try {
    for (let turns = turnsSinceAsked(messages); turns < maxTurns; turns++) {
      const before = tokens
      const onUsage = (ofTurn: Usage): void => {
        tokens = addUsage(before, ofTurn)
        usage = priced(tokens, price, ttl)
        context.report({ type: 'usage', usage })
      }
      const prompt = withCacheMarks(system, messages, ttl)
      const turn = await streamTurn(model, { ...options, prompt }, { report: context.report, onUsage })
      const calls = turn.content.filter((part) => part.type === 'tool-call')
      const text = turn.content.flatMap((part) => (part.type === 'text' ? part.text : [])).join('')
      checkFinished(turn, text)
      if (calls.length === 0) {
        if (text !== '') messages.push({ role: 'assistant', content: turn.content })
        return { text: restore(text), usage, model: turn.modelId ?? modelId }
      }
      const results = await runCalls(toolbox, calls, context.signal)
      messages.push({ role: 'assistant', content: turn.content }, { role: 'tool', content: results })
    }
    throw new AgentError('turn-limit', `The agent was still using tools after ${count(maxTurns, 'turn')}.`)
  } catch (error) {
    context.signal.throwIfAborted()
    const { kind, message, retryAfterMs } = describeFailure(error, endpoint, modelId)
    throw new AgentError(kind, message, { retryAfterMs, usage })
  }
}

type Prepared = Omit<LanguageModelV3CallOptions, 'prompt'> & { system: string; restore(text: string): string }

/** What stays the same in every turn. */
function prepare(
  { endpoint, client, settings }: Service,
  request: AgentRequest,
  { report, signal }: BackendContext,
  toolbox: Toolbox,
): Prepared {
  const tools = functionTools(toolbox)
  if (request.tools.includes('WebSearch'))
    report({ type: 'notice', message: 'Agents on the api back end have no WebSearch.' })
  const { schema, model = UNNAMED_MODEL, effort } = request
  // A local server applies a schema's grammar to every turn, which leaves the model no way to call a tool.
  const canBeStrict = settings.strictSchemas ?? (endpoint.provider !== 'compatible' || tools.length === 0)
  const strict = schema && canBeStrict ? strictSchema(schema, client) : undefined
  const system = [
    agentBriefing(request, toolbox),
    tools.length > 0 && ABOUT_TOOLS,
    schema && !strict && schemaInstruction(schema),
  ]
    .filter(Boolean)
    .join('\n\n')
  const takesEffort = client.takesEffort(model)
  if (effort && !takesEffort) report({ type: 'notice', message: `${model} takes no effort, so none is sent.` })
  const prefix = JSON.stringify([system, tools.map(({ name }) => name), strict?.schema])
  const cacheKey = createHash('sha256').update(prefix).digest('base64url')
  return {
    system,
    restore: strict?.restore ?? ((text) => text),
    tools: tools.map((tool) => ({ ...tool, strict: client.strictTools })),
    responseFormat: strict && { type: 'json', name: 'answer', schema: strict.schema },
    maxOutputTokens: settings.maxOutputTokens,
    providerOptions: client.options({ effort: takesEffort ? effort : undefined, cacheKey }),
    abortSignal: signal,
  }
}

/** Marks where Anthropic caches: after what agents share, and after a conversation that has shown that it goes on. */
function withCacheMarks(
  system: string,
  messages: LanguageModelV3Message[],
  ttl: string | undefined,
): LanguageModelV3Message[] {
  const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral', ...(ttl && { ttl }) } } }
  const marked = messages.map((message, at) =>
    at > 0 && at === messages.length - 1 ? { ...message, providerOptions } : message,
  )
  return [{ role: 'system', content: system, providerOptions }, ...marked]
}

function turnsSinceAsked(messages: LanguageModelV3Message[]): number {
  return messages.slice(messages.findLastIndex(({ role }) => role === 'user')).filter(({ role }) => role === 'tool')
    .length
}

function checkFinished({ finish }: Turn, text: string): void {
  if (finish.unified === 'content-filter') throw new AgentError('refusal', text || 'The model refused to answer.')
  if (finish.unified !== 'length') return
  throw new AgentError(
    'failed',
    'The reply was cut off at the model\'s limit on output or context. Ask for less, or raise "api.maxOutputTokens".',
  )
}
