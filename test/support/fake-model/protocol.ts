import type { Answer, Conversation, Failure, ModelRequest, Tokens, Wire } from './script.js'

/** One server-sent event. A string is sent as it is, and anything else as JSON. */
export interface Frame {
  event?: string
  data: unknown
}

/** One provider's wire format. */
export interface Protocol {
  name: string
  serves(path: string): boolean
  read(body: Wire, url: string): Conversation
  /** Why the real service would answer this request with a 400, if it would. */
  brokenRule(body: Wire): string | undefined
  failure(failure: Failure): { status: number; body: unknown }
  whole(answer: Answer, tokens: Tokens, request: ModelRequest): unknown
  frames(answer: Answer, tokens: Tokens, request: ModelRequest): Frame[]
}

let lastId = 0

export function freshId(prefix: string) {
  return `${prefix}_${++lastId}`
}

/** Content that is a string, or a list of parts of which some have `text`. */
export function textOf(content: Wire): string {
  if (!Array.isArray(content)) return content ?? ''
  return content.flatMap((part) => part.text ?? []).join('\n')
}

/** The answer's words, for a protocol in which a structured answer is text. */
export function answerText(answer: Answer) {
  return answer.json === undefined ? answer.text : JSON.stringify(answer.json)
}

/** A text in two pieces, so that a client must join a stream's deltas. */
export function halves(text: string) {
  const chars = [...text]
  const middle = Math.ceil(chars.length / 2)
  return [chars.slice(0, middle).join(''), chars.slice(middle).join('')]
}
