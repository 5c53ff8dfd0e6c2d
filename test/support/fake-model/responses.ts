import { openAiFailure } from './openai-faults.js'
import { answerText, type Frame, freshId, halves, type Protocol, textOf } from './protocol.js'
import { openAiStrictFault } from './schema-rules.js'
import type { Answer, Message, ModelRequest, Tokens, ToolCall, Wire } from './script.js'

const itemsOf = (body: Wire): Wire[] =>
  typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input
const toolsOf = (body: Wire): Wire[] => [...(body.tools ?? []), ...itemsOf(body).flatMap((item) => item.tools ?? [])]
const toolNames = (tool: Wire): string[] => tool.tools?.flatMap(toolNames) ?? [tool.name ?? tool.type]

function readMessages(items: Wire[]) {
  const messages: Message[] = []
  for (const item of items) {
    if (item.type?.endsWith('_call_output')) messages.push({ role: 'tool', text: textOf(item.output) })
    else if (item.role === 'user') messages.push({ role: 'user', text: textOf(item.content) })
    else if (item.role === 'assistant' || item.call_id) {
      // One reply is several items in a row.
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', text: '', toolCalls: [] })
      const reply = messages.at(-1) as Required<Message>
      if (item.call_id) reply.toolCalls.push({ name: item.name, input: item.input ?? JSON.parse(item.arguments) })
      else reply.text += textOf(item.content)
    }
  }
  return messages
}

function callItem({ name, input }: ToolCall) {
  const call = { id: freshId('fc'), call_id: freshId('call'), name, status: 'completed' }
  return typeof input === 'string'
    ? { ...call, type: 'custom_tool_call', input }
    : { ...call, type: 'function_call', arguments: JSON.stringify(input) }
}

function response(answer: Answer, tokens: Tokens, request: ModelRequest) {
  const said = (text: string | undefined, phase?: string) => {
    const content = [{ type: 'output_text', text, annotations: [] }]
    return text === undefined
      ? []
      : [{ type: 'message', id: freshId('msg'), role: 'assistant', status: 'completed', content, phase }]
  }
  const output: Wire[] = [
    ...said(answer.commentary, 'commentary'),
    ...said(answerText(answer), answer.commentary && 'final_answer'),
    ...(answer.toolCalls ?? []).map(callItem),
  ]
  const reason = answer.reason ?? (answer.stop && (answer.stop === 'refusal' ? 'content_filter' : 'max_output_tokens'))
  const input = tokens.input + tokens.cacheRead
  return {
    id: freshId('resp'),
    object: 'response',
    created_at: 0,
    model: request.model,
    status: reason ? 'incomplete' : 'completed',
    incomplete_details: reason && { reason },
    output,
    usage: {
      input_tokens: input,
      input_tokens_details: { cached_tokens: tokens.cacheRead },
      output_tokens: tokens.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input + tokens.output,
    },
  }
}

function itemEvents(item: Wire, index: number) {
  const isText = item.type === 'message'
  const place = { item_id: item.id, output_index: index, content_index: 0 }
  const type = isText ? 'response.output_text.delta' : 'response.function_call_arguments.delta'
  const streamed = isText ? item.content[0].text : item.arguments
  const empty = isText ? { content: [] } : { arguments: '' }
  return [
    { type: 'response.output_item.added', output_index: index, item: { ...item, ...empty, status: 'in_progress' } },
    ...(streamed ? halves(streamed) : []).map((delta) => ({ type, ...place, delta })),
    { type: 'response.output_item.done', output_index: index, item },
  ]
}

/** The OpenAI Responses API. */
export const responses: Protocol = {
  name: 'responses',
  serves: (path) => path.endsWith('/responses'),
  read(body) {
    const guidance = itemsOf(body).filter((item) => item.role === 'system' || item.role === 'developer')
    return {
      model: body.model,
      system: [body.instructions, ...guidance.map((item) => item.content)].map(textOf).join('\n'),
      messages: readMessages(itemsOf(body)),
      tools: toolsOf(body).flatMap(toolNames),
      schema: body.text?.format?.schema,
      effort: body.reasoning?.effort,
      stream: body.stream === true,
    }
  },
  brokenRule(body) {
    const strict = [body.text?.format, ...toolsOf(body)].filter((part) => part?.strict)
    const fault = strict.map((part) => openAiStrictFault(part.schema ?? part.parameters)).find(Boolean)
    return fault && `Invalid schema: ${fault}`
  },
  failure: openAiFailure,
  whole: response,
  frames(answer, tokens, request) {
    const done = response(answer, tokens, request)
    return [
      { type: 'response.created', response: { ...done, status: 'in_progress', output: [], usage: null } },
      ...done.output.flatMap(itemEvents),
      { type: `response.${done.status}`, response: done },
    ].map((event, at): Frame => ({ event: event.type, data: { ...event, sequence_number: at } }))
  },
}
