import { openAiFailure } from './openai-faults.js'
import { answerText, freshId, halves, type Protocol, textOf } from './protocol.js'
import { openAiStrictFault } from './schema-rules.js'
import type { Answer, Message, ModelRequest, Tokens, Wire } from './script.js'

const isGuidance = (message: Wire) => message.role === 'system' || message.role === 'developer'

function readMessage({ role, content, tool_calls }: Wire): Message {
  const toolCalls = tool_calls?.map((call: Wire) => ({
    name: call.function.name,
    input: JSON.parse(call.function.arguments),
  }))
  return { role, text: textOf(content), toolCalls }
}

function unansweredCall(messages: Wire[]) {
  const answered = messages.map((message) => message.tool_call_id)
  const call = messages.flatMap((message) => message.tool_calls ?? []).find(({ id }) => !answered.includes(id))
  return call && `An assistant message with 'tool_calls' must be followed by a tool message for ${call.id}`
}

function completion(answer: Answer, tokens: Tokens, request: ModelRequest) {
  const calls = answer.toolCalls?.map(({ name, input }) => ({
    id: freshId('call'),
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }))
  const stops = { refusal: 'content_filter', 'max-tokens': 'length' }
  const finish_reason = answer.reason ?? (answer.stop ? stops[answer.stop] : calls ? 'tool_calls' : 'stop')
  const prompt = tokens.input + tokens.cacheRead
  return {
    id: freshId('chatcmpl'),
    object: 'chat.completion',
    created: 0,
    model: request.model,
    choices: [
      {
        index: 0,
        finish_reason,
        message: { role: 'assistant', content: answerText(answer) ?? null, tool_calls: calls },
      },
    ],
    usage: {
      prompt_tokens: prompt,
      completion_tokens: tokens.output,
      total_tokens: prompt + tokens.output,
      prompt_tokens_details: { cached_tokens: tokens.cacheRead },
    },
  }
}

/** OpenAI's Chat Completions API, which llama.cpp, Ollama and most other servers speak. */
export const chat: Protocol = {
  name: 'chat',
  serves: (path) => path.endsWith('/chat/completions'),
  read: (body) => ({
    model: body.model,
    system: body.messages
      .filter(isGuidance)
      .map((message: Wire) => textOf(message.content))
      .join('\n'),
    messages: body.messages.filter((message: Wire) => !isGuidance(message)).map(readMessage),
    tools: (body.tools ?? []).map((tool: Wire) => tool.function.name),
    schema: body.response_format?.json_schema?.schema,
    effort: body.reasoning_effort,
    stream: body.stream === true,
  }),
  brokenRule(body) {
    if (body.tools?.length === 0) return "'tools' must not be an empty array"
    const described = [body.response_format?.json_schema, ...(body.tools ?? []).map((tool: Wire) => tool.function)]
    const fault = described
      .map((part) => part?.strict && openAiStrictFault(part.schema ?? part.parameters))
      .find(Boolean)
    return fault ? `Invalid schema: ${fault}` : unansweredCall(body.messages)
  },
  failure: openAiFailure,
  whole: completion,
  frames(answer, tokens, request) {
    const { choices, usage, ...head } = completion(answer, tokens, request)
    const [{ message, finish_reason }] = choices as Wire
    const callDeltas = (call: Wire, index: number) => [
      { tool_calls: [{ ...call, index, function: { ...call.function, arguments: '' } }] },
      ...halves(call.function.arguments).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]
    const deltas = [
      { role: 'assistant', content: '' },
      ...(message.content ? halves(message.content) : []).map((content) => ({ content })),
      ...(message.tool_calls ?? []).flatMap(callDeltas),
    ]
    const chunks = [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, finish_reason }] },
      // A stream carries usage only for a client that asks.
      ...(request.body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
    ]
    return [
      ...chunks.map((chunk) => ({ data: { ...head, object: 'chat.completion.chunk', ...chunk } })),
      { data: '[DONE]' },
    ]
  },
}
