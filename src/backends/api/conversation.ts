import { createHash } from 'node:crypto'
import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { count } from '../../contract/text.js'
import type { Usage } from '../../contract/usage.js'
import type { BorrowOptions } from '../../tools/tool.js'
import { borrowTools, type Toolbox } from '../../tools/toolbox.js'
import type { ApiSettings } from '../config.js'
import { isClosedModel } from '../dialects.js'
import { agentBriefing } from '../shared/briefing.js'
import { refusesSchema } from '../shared/http-errors.js'
import { Bill, findPricer, haltUnpriced } from '../shared/prices.js'
import { schemaInstruction, strictSchema } from '../shared/strict-schema.js'
import { checkAllRead, type Reading } from './dropped-context.js'
import type { Endpoint } from './endpoint.js'
import { describeFailure, UNNAMED_MODEL } from './failure.js'
import type { ProviderClient } from './providers.js'
import { functionTools, runCalls } from './tools.js'
import { streamTurn, type Turn } from './turn.js'

/** What all of one back end's conversations share. */
export interface Service {
  endpoint: Endpoint
  client: ProviderClient
  settings: ApiSettings
  tools: BorrowOptions
  /** Each model and schema for which the provider has refused the strict form. */
  refusedSchemas: Set<string>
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
  let prepared = prepare(service, request, context, toolbox)
  const maxTurns = Math.min(
    request.definition?.maxTurns ?? Number.POSITIVE_INFINITY,
    settings.maxTurns ?? DEFAULT_MAX_TURNS,
  )
  const ttl = endpoint.provider === 'anthropic' ? request.promptCacheTtl : undefined
  const pricer = await findPricer(modelId, { prices: settings.prices, baseUrl: endpoint.baseUrl, ttl })
  const bill = new Bill()
  let reading: Reading | undefined

  async function takeTurn(): Promise<Turn> {
    if (!pricer || bill.lacksCost) haltUnpriced(modelId, request, context)
    context.report({ type: 'turn' })
    context.signal.throwIfAborted()
    const { system, restore: _, ...options } = prepared
    const prompt = withCacheMarks(system, messages, ttl)
    const charge = bill.open(pricer)
    let used: Usage = {}
    const onUsage = (usage: Usage): void => {
      used = usage
      charge(usage)
      context.report({ type: 'usage', usage: bill.total })
    }
    try {
      const turn = await streamTurn(model, { ...options, prompt }, { report: context.report, onUsage })
      // A gateway's counts may leave out what was cached, and the models behind it refuse what is too long.
      if (endpoint.provider === 'compatible' && !isClosedModel(modelId)) reading = checkAllRead(prompt, used, reading)
      return turn
    } catch (error) {
      if (!options.responseFormat || !refusesSchema(describeFailure(error, endpoint, modelId))) throw error
      // Providers have limits on a strict schema that they do not publish.
      service.refusedSchemas.add(schemaKey(request))
      prepared = prepare(service, request, context, toolbox)
      return takeTurn()
    }
  }

  try {
    let paused = ''
    for (let turns = turnsSinceAsked(messages); turns < maxTurns; turns++) {
      const { content, text, isPaused, modelId: answeredBy = modelId } = await takeTurn()
      const calls = content.filter((part) => part.type === 'tool-call')
      if (calls.length > 0) {
        const results = await runCalls(toolbox, calls, context.signal)
        messages.push({ role: 'assistant', content }, { role: 'tool', content: results })
        paused = ''
        continue
      }
      if (content.some(({ type }) => type === 'text')) messages.push({ role: 'assistant', content })
      if (!isPaused) return { text: prepared.restore(paused + text), usage: bill.total, model: answeredBy }
      paused += text
    }
    throw new AgentError('turn-limit', `The agent was still at work after ${count(maxTurns, 'turn')}.`)
  } catch (error) {
    context.signal.throwIfAborted()
    const { kind, message, retryAfterMs } = describeFailure(error, endpoint, modelId)
    throw new AgentError(kind, message, { retryAfterMs, usage: bill.total })
  }
}

const schemaKey = ({ model, schema }: AgentRequest): string => JSON.stringify([model, schema])

type Prepared = Omit<LanguageModelV3CallOptions, 'prompt'> & { system: string; restore(text: string): string }

/** What stays the same in every turn. */
function prepare(
  { endpoint, client, settings, refusedSchemas }: Service,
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
  const strict =
    schema && canBeStrict && !refusedSchemas.has(schemaKey(request)) ? strictSchema(schema, client) : undefined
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
