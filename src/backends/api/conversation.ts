import { createHash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import type {
  JSONSchema7,
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import { count } from '../../common/text.js'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Json } from '../../contract/json.js'
import type { Usage } from '../../contract/usage.js'
import type { BorrowOptions } from '../../tools/tool.js'
import { borrowTools, type Toolbox } from '../../tools/toolbox.js'
import type { ApiSettings } from '../config.js'
import { isClosedModel } from '../dialects.js'
import { refusesSchema } from '../shared/http-errors.js'
import { agentBriefing } from '../shared/lending.js'
import { Bill, findPricer, haltUnpriced } from '../shared/prices.js'
import { schemaInstruction, strictSchema } from '../shared/strict-schema.js'
import { dropOldAttachments, limitTurn, outputOf, withdrawRefused, withPicturesApart } from './attachments.js'
import { compact, hasWork } from './compaction.js'
import { ContextGauge, type ContextReading, checkAllRead, isTooLong } from './context-gauge.js'
import type { Endpoint } from './endpoint.js'
import { describeFailure, UNNAMED_MODEL } from './failure.js'
import type { ProviderClient } from './providers.js'
import { refusesSearch, SEARCH_COST, searchTools } from './providers.js'
import { type ApiTurn, isSearch, streamTurn } from './turn.js'

/** What all of one back end's conversations share. */
interface Service {
  endpoint: Endpoint
  client: ProviderClient
  settings: ApiSettings
  tools: BorrowOptions
  /** Each model and schema for which the provider has refused the strict form. */
  refusedSchemas: Set<string>
  /** Each model for which it has refused the web search. */
  refusedSearches: Set<string>
}

const DEFAULT_MAX_TURNS = 200
/** After this many compactions in a row, little is left but the task. */
const MOST_REFUSALS = 3

// It names no folder, so that agents in different worktrees still share a cached prefix.
const ABOUT_TOOLS = "Your tools work on one project. Give paths relative to the project's folder."

export const lending = (tools: BorrowOptions, { mediaLimits }: ProviderClient): BorrowOptions => ({
  ...tools,
  showsPictures: true,
  mediaLimits,
})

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
  const toolbox = await borrowTools(request, context, lending(service.tools, client))
  let prepared = prepare(service, request, context, toolbox)
  const maxTurns = Math.min(
    request.definition?.maxTurns ?? Number.POSITIVE_INFINITY,
    settings.maxTurns ?? DEFAULT_MAX_TURNS,
  )
  const ttl = endpoint.provider === 'anthropic' ? request.promptCacheTtl : undefined
  const pricer = await findPricer(modelId, { prices: settings.prices, baseUrl: endpoint.baseUrl, ttl })
  const { report } = context
  const bill = new Bill()
  const gauge = new ContextGauge(modelId, settings.contextTokens)
  let reading: ContextReading | undefined

  /** Makes one request, which the run's caps may stop and which goes on the bill. */
  async function send(options: LanguageModelV3CallOptions): Promise<ApiTurn & { used: Usage }> {
    if (!pricer || bill.lacksCost) haltUnpriced(modelId, request, context)
    report({ type: 'turn' })
    context.signal.throwIfAborted()
    let used: Usage = {}
    let searches = 0
    const charge = bill.open((usage) => {
      const cost = pricer?.(usage)
      return cost === undefined ? undefined : cost + searches * SEARCH_COST
    })
    const onUsage = (usage: Usage): void => {
      used = usage
      charge(usage)
      report({ type: 'usage', usage: bill.total })
    }
    const onSearch = (id: string, detail: string | undefined): void => {
      searches++
      report({ type: 'tool-start', id, tool: 'WebSearch', detail })
      report({ type: 'tool-end', id })
    }
    const turn = await streamTurn(model, options, { report, onUsage, onSearch })
    return { ...turn, used }
  }

  async function summarize(prompt: LanguageModelV3Message[]): Promise<string | undefined> {
    // A model may read a full context for long before it says anything.
    const alive = setInterval(() => report({ type: 'heartbeat' }), 50)
    const { maxOutputTokens, providerOptions, abortSignal } = prepared
    try {
      return (await send({ prompt, maxOutputTokens, providerOptions, abortSignal })).text
    } catch (error) {
      context.signal.throwIfAborted()
      const { kind } = describeFailure(error, endpoint, modelId)
      if (kind === 'failed' || kind === 'refusal' || isTooLong(error, kind)) return undefined
      throw error
    } finally {
      clearInterval(alive)
    }
  }

  async function makeRoom(refusals: number): Promise<void> {
    await compact(messages, refusals, summarize)
    report({ type: 'notice', message: "An agent's context filled up, so its work so far was summarized or cut." })
    reading = undefined
  }

  async function takeTurn(refusals = 0): Promise<ApiTurn> {
    const { system, restore: _, ...options } = prepared
    const isCompatible = endpoint.provider === 'compatible'
    dropOldAttachments(messages)
    const prompt = withCacheMarks(system, isCompatible ? withPicturesApart(messages) : messages, ttl)
    try {
      const turn = await send({ ...options, prompt })
      // A gateway's counts may leave out what was cached, and the models behind it refuse what is too long.
      if (isCompatible && !isClosedModel(modelId)) reading = checkAllRead(prompt, turn.used, reading)
      // The count of a turn with searches adds up a reading for each.
      gauge.took(messages, turn.content.some(isSearch) ? undefined : turn.used)
      return turn
    } catch (error) {
      context.signal.throwIfAborted()
      const failure = describeFailure(error, endpoint, modelId)
      if (isTooLong(error, failure.kind)) {
        if (refusals === MOST_REFUSALS || !hasWork(messages)) throw error
        gauge.wasRefused(messages)
        await makeRoom(refusals + 1)
        return takeTurn(refusals + 1)
      }
      // Providers have limits on a strict schema that they do not publish.
      if (options.responseFormat && refusesSchema(failure)) service.refusedSchemas.add(schemaKey(request))
      else if (options.tools?.some(({ type }) => type === 'provider') && refusesSearch(failure)) {
        service.refusedSearches.add(modelId)
        report({ type: 'notice', message: `Agents on ${modelId} have no WebSearch: ${failure.message}` })
      } else if (withdrawRefused(messages, failure)) {
        report({ type: 'notice', message: `${modelId} was not shown a picture or a PDF: ${failure.message}` })
        reading = undefined
      } else throw error
      prepared = prepare(service, request, context, toolbox)
      return takeTurn(refusals)
    }
  }

  try {
    let paused = ''
    for (let turns = turnsSinceAsked(messages); turns < maxTurns; turns++) {
      if (await gauge.isNearlyFull(messages)) await makeRoom(0)
      const { content, text, isPaused, modelId: answeredBy = modelId } = await takeTurn()
      const calls = content.filter((part) => part.type === 'tool-call').filter((call) => !isSearch(call))
      if (calls.length > 0) {
        const results = await runCalls(toolbox, calls, context.signal)
        messages.push({ role: 'assistant', content }, { role: 'tool', content: results })
        toolbox.turnEnded(messages as unknown as Json[])
        paused = ''
        continue
      }
      if (content.some(isSearch)) paused = ''
      if (content.some((part) => part.type === 'text' || isSearch(part))) messages.push({ role: 'assistant', content })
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
  { endpoint, client, settings, refusedSchemas, refusedSearches }: Service,
  request: AgentRequest,
  { report, signal }: BackendContext,
  toolbox: Toolbox,
): Prepared {
  const tools = functionTools(toolbox)
  const { schema, model = UNNAMED_MODEL, effort } = request
  const search = refusedSearches.has(model) ? [] : searchTools(client, toolbox, request, report)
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
  const prefix = JSON.stringify([system, [...tools, ...search].map(({ name }) => name), strict?.schema])
  const cacheKey = createHash('sha256').update(prefix).digest('base64url')
  return {
    system,
    restore: strict?.restore ?? ((text) => text),
    tools: [...tools.map((tool) => ({ ...tool, strict: client.strictTools })), ...search],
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

// Cordon's tools, in the AI SDK's words.

/** Bounds what one turn can add to the host's memory. */
const MAX_CALLS_IN_TURN = 128

function functionTools({ offered }: Toolbox): LanguageModelV3FunctionTool[] {
  return offered.map(({ name, description, inputSchema }) => ({
    type: 'function',
    name,
    description,
    inputSchema: inputSchema as JSONSchema7,
  }))
}

/** Runs one turn's calls in order. */
async function runCalls(
  tools: Toolbox,
  calls: LanguageModelV3ToolCallPart[],
  signal: AbortSignal,
): Promise<LanguageModelV3ToolResultPart[]> {
  const results: LanguageModelV3ToolResultPart[] = []
  for (const { toolCallId, toolName, input } of calls) {
    // File tools are synchronous, and the host must breathe between them.
    await setImmediate(undefined, { signal })
    const result =
      results.length < MAX_CALLS_IN_TURN
        ? await tools.call(toolName, input)
        : { text: `Only ${MAX_CALLS_IN_TURN} tool calls run in one turn.`, isError: true }
    results.push({ type: 'tool-result', toolCallId, toolName, output: outputOf(result) })
    limitTurn(results)
  }
  signal.throwIfAborted()
  return results
}
