import { answerText, freshId, halves, type Protocol, textOf } from './protocol.js'
import type { Answer, Fault, Message, ModelRequest, Tokens, Wire } from './script.js'

const quotaFailure = (quotaId: string) => ({
  '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
  violations: [{ quotaId }],
})
const SPENT = 'You exceeded your current quota, please check your plan and billing details.'

// A limit by the minute and a day's quota have the same status and words. Only the details differ.
const FAULTS: Record<Fault, [code: number, status: string, message: string, details?: Wire[]]> = {
  invalid: [400, 'INVALID_ARGUMENT', 'Request contains an invalid argument.'],
  auth: [
    400,
    'INVALID_ARGUMENT',
    'API key not valid. Please pass a valid API key.',
    [{ '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'API_KEY_INVALID', domain: 'googleapis.com' }],
  ],
  quota: [429, 'RESOURCE_EXHAUSTED', SPENT, [quotaFailure('GenerateRequestsPerDayPerProjectPerModel')]],
  'no-model': [404, 'NOT_FOUND', 'The model is not found for API version v1beta.'],
  'rate-limit': [429, 'RESOURCE_EXHAUSTED', SPENT, [quotaFailure('GenerateRequestsPerMinutePerProjectPerModel')]],
  overloaded: [503, 'UNAVAILABLE', 'The model is overloaded. Please try again later.'],
  'server-error': [500, 'INTERNAL', 'An internal error has occurred.'],
}

function readContent({ role, parts }: Wire): Message[] {
  const text = textOf(parts)
  if (role === 'model') {
    const calls = parts.flatMap((part: Wire) => part.functionCall ?? [])
    return [{ role: 'assistant', text, toolCalls: calls.map(({ name, args }: Wire) => ({ name, input: args })) }]
  }
  const results = parts
    .flatMap((part: Wire) => part.functionResponse?.response ?? [])
    .map(
      ({ output, error }: Wire): Message => ({
        role: 'tool',
        text: String(error ?? output),
        isError: error !== undefined,
      }),
    )
  return text === '' ? results : [...results, { role: 'user', text }]
}

function chunk(parts: Wire[], request: ModelRequest, ending?: { answer: Answer; tokens: Tokens }) {
  const candidate = { index: 0, content: { role: 'model', parts } }
  const head = { modelVersion: request.model, responseId: freshId('response') }
  if (!ending) return { ...head, candidates: [candidate] }
  const { answer, tokens } = ending
  const finishReason =
    answer.reason ?? (answer.stop ? { refusal: 'SAFETY', 'max-tokens': 'MAX_TOKENS' }[answer.stop] : 'STOP')
  const promptTokenCount = tokens.input + tokens.cacheRead
  const usageMetadata = {
    promptTokenCount,
    cachedContentTokenCount: tokens.cacheRead,
    candidatesTokenCount: tokens.output,
    totalTokenCount: promptTokenCount + tokens.output,
  }
  return { ...head, candidates: [{ ...candidate, finishReason }], usageMetadata }
}

const callParts = (answer: Answer) =>
  (answer.toolCalls ?? []).map(({ name, input }) => ({ functionCall: { name, args: input } }))

/** The Gemini API. */
export const gemini: Protocol = {
  name: 'gemini',
  serves: (path) => /:(streamG|g)enerateContent$/.test(path),
  read: (body, url) => ({
    model: /models\/([^:]+):/.exec(url)?.[1] as string,
    system: textOf(body.systemInstruction?.parts),
    messages: body.contents.flatMap(readContent),
    tools: (body.tools ?? []).flatMap(
      (tool: Wire) => tool.functionDeclarations?.map(({ name }: Wire) => name) ?? Object.keys(tool),
    ),
    schema: body.generationConfig?.responseJsonSchema,
    effort: body.generationConfig?.thinkingConfig?.thinkingLevel,
    stream: url.includes(':streamGenerateContent'),
  }),
  brokenRule(body) {
    const counted = (content: Wire, kind: string) => content?.parts.filter((part: Wire) => part[kind]).length ?? 0
    const unmatched = body.contents.some(
      (content: Wire, at: number) =>
        counted(content, 'functionCall') !== counted(body.contents[at + 1], 'functionResponse'),
    )
    return unmatched ? 'The number of function responses must equal the number of function calls.' : undefined
  },
  failure({ error, message, headers }) {
    const [code, status, usual, details = []] = FAULTS[error]
    // Gemini says when to retry in the body, where others use a header.
    const seconds = headers?.['retry-after']
    const retry = seconds ? [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: `${seconds}s` }] : []
    const words = `${message ?? usual}${seconds ? `\nPlease retry in ${seconds}s.` : ''}`
    return { status: code, body: { error: { code, status, message: words, details: [...details, ...retry] } } }
  },
  whole(answer, tokens, request) {
    const text = answerText(answer)
    return chunk([...(text ? [{ text }] : []), ...callParts(answer)], request, { answer, tokens })
  },
  frames(answer, tokens, request) {
    const [first, second] = halves(answerText(answer) ?? '').map((text) => (text ? [{ text }] : [])) as [Wire[], Wire[]]
    const last = chunk([...second, ...callParts(answer)], request, { answer, tokens })
    return [...(first.length > 0 ? [chunk(first, request)] : []), last].map((data) => ({ data }))
  },
}
