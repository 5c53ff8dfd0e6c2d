import { answerText, type Frame, freshId, halves, type Protocol, textOf } from './protocol.js'
import { anthropicStrictFault, anthropicToolFault } from './schema-rules.js'
import type { Answer, Fault, Message, ModelRequest, Tokens, Wire } from './script.js'

/** The tools through which Claude Code and the `ai` library ask for a structured answer. */
const ANSWER_TOOLS = ['StructuredOutput', 'json']

const FAULTS: Record<Fault, [status: number, type: string, message: string]> = {
  invalid: [400, 'invalid_request_error', 'The request is not valid.'],
  auth: [401, 'authentication_error', 'invalid x-api-key'],
  quota: [400, 'invalid_request_error', 'Your credit balance is too low to access the Anthropic API.'],
  'no-model': [404, 'not_found_error', 'model: unknown'],
  'rate-limit': [429, 'rate_limit_error', 'This request would exceed the rate limit for your organization.'],
  overloaded: [529, 'overloaded_error', 'Overloaded'],
  'server-error': [500, 'api_error', 'Internal server error'],
}

const answerTool = (body: Wire) => body.tools?.find((tool: Wire) => ANSWER_TOOLS.includes(tool.name))
const outputFormat = (body: Wire) => body.output_config?.format ?? body.output_format
const blocksOf = (message: Wire): Wire[] =>
  typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : message.content
const ofType = (message: Wire, type: string) => blocksOf(message).filter((block) => block.type === type)

function readMessage(message: Wire): Message[] {
  const text = textOf(message.content)
  if (message.role === 'assistant') {
    return [
      { role: 'assistant', text, toolCalls: ofType(message, 'tool_use').map(({ name, input }) => ({ name, input })) },
    ]
  }
  if (message.role !== 'user') return []
  const results = ofType(message, 'tool_result').map(
    (block): Message => ({ role: 'tool', text: textOf(block.content), isError: block.is_error === true }),
  )
  return text === '' ? results : [...results, { role: 'user', text }]
}

function conversationFault(messages: Wire[]) {
  if (messages.length === 0) return 'messages: at least one message is required'
  for (const [at, message] of messages.entries()) {
    if (ofType(message, 'text').some((block) => block.text.trim() === '')) {
      return `messages.${at}: text content blocks must contain non-whitespace text`
    }
    const answered = ofType(messages[at + 1] ?? { content: [] }, 'tool_result').map((block) => block.tool_use_id)
    if (ofType(message, 'tool_use').some((block) => !answered.includes(block.id))) {
      return `messages.${at}: tool_use ids were found without tool_result blocks immediately after`
    }
  }
}

function toolFault(tool: Wire) {
  if (!tool.input_schema) return undefined
  return anthropicToolFault(tool.input_schema) ?? (tool.strict ? anthropicStrictFault(tool.input_schema) : undefined)
}

function message(answer: Answer, tokens: Tokens, request: ModelRequest) {
  const tool = answer.json === undefined ? undefined : answerTool(request.body)
  const text = tool ? answer.text : answerText(answer)
  const calls = [...(answer.toolCalls ?? []), ...(tool ? [{ name: tool.name, input: answer.json }] : [])]
  const content: Wire[] = [
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map((call) => ({ type: 'tool_use', id: freshId('toolu'), ...call })),
  ]
  return {
    id: freshId('msg'),
    type: 'message',
    role: 'assistant',
    model: request.model,
    content,
    stop_reason: answer.reason ?? answer.stop?.replace('-', '_') ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    usage: {
      input_tokens: tokens.input,
      output_tokens: tokens.output,
      cache_read_input_tokens: tokens.cacheRead,
      cache_creation_input_tokens: tokens.cacheWrite,
    },
  }
}

function blockEvents(block: Wire, index: number) {
  const isText = block.type === 'text'
  const deltas = isText
    ? halves(block.text).map((text) => ({ type: 'text_delta', text }))
    : halves(JSON.stringify(block.input)).map((piece) => ({ type: 'input_json_delta', partial_json: piece }))
  return [
    { type: 'content_block_start', index, content_block: { ...block, ...(isText ? { text: '' } : { input: {} }) } },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ]
}

/** The Anthropic Messages API. */
export const anthropic: Protocol = {
  name: 'anthropic',
  serves: (path) => path.endsWith('/messages'),
  read: (body) => ({
    model: body.model,
    system: [body.system, ...body.messages.filter((one: Wire) => one.role === 'system').map((one: Wire) => one.content)]
      .map(textOf)
      .join('\n'),
    messages: body.messages.flatMap(readMessage),
    tools: (body.tools ?? []).map((tool: Wire) => tool.name),
    schema: outputFormat(body)?.schema ?? answerTool(body)?.input_schema,
    effort: body.output_config?.effort,
    stream: body.stream === true,
  }),
  brokenRule(body) {
    if (typeof body.max_tokens !== 'number') return 'max_tokens: Field required'
    const format = outputFormat(body)
    return [
      conversationFault(body.messages),
      ...(body.tools ?? []).map(toolFault),
      format && anthropicStrictFault(format.schema),
    ].find(Boolean)
  },
  failure(failure) {
    const [status, type, usual] = FAULTS[failure.error]
    return { status, body: { type: 'error', error: { type, message: failure.message ?? usual } } }
  },
  whole: message,
  frames(answer, tokens, request) {
    const { content, stop_reason, usage, ...head } = message(answer, tokens, request)
    const start = { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } }
    return [
      { type: 'message_start', message: start },
      ...content.flatMap(blockEvents),
      { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: tokens.output } },
      { type: 'message_stop' },
    ].map((data): Frame => ({ event: data.type, data }))
  },
}
