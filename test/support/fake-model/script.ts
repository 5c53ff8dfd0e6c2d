import type { IncomingHttpHeaders } from 'node:http'
import type { Frame } from './protocol.js'

// biome-ignore lint/suspicious/noExplicitAny: a provider's JSON, which tests look into freely
export type Wire = any

export interface ToolCall {
  name: string
  /** A string for a tool that takes free text. */
  input: unknown
}

/** One entry of a conversation. A tool's result has the role `tool`. */
export interface Message {
  role: 'user' | 'assistant' | 'tool'
  text: string
  toolCalls?: ToolCall[]
  isError?: boolean
}

/** What a protocol reads from a request. */
export interface Conversation {
  model: string
  system: string
  messages: Message[]
  /** Names of the tools on offer. */
  tools: string[]
  /** The schema that the answer must fit, however the client asked for it. */
  schema?: Wire
  effort?: string
  stream: boolean
}

/** A request to the model, the same in every protocol. */
export interface ModelRequest extends Conversation {
  protocol: string
  /** All the user's messages as one text. CLIs add their own words around a prompt, so search it. */
  userText: string
  /** The text of each tool result so far. */
  toolResults: string[]
  /** How many replies the conversation already holds. */
  turn: number
  url: string
  headers: IncomingHttpHeaders
  body: Wire
  /** Settles when the reply is complete or the client has gone. */
  closed: Promise<void>
}

/** `input` leaves out cached tokens; each protocol reports them in its own way. */
export interface Tokens {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
}

export const DEFAULT_TOKENS: Tokens = { input: 10, output: 5, cacheRead: 0, cacheWrite: 0 }

export interface Answer {
  text?: string
  /** A structured answer, delivered in the way that the client asked for one. */
  json?: unknown
  toolCalls?: ToolCall[]
  stop?: 'refusal' | 'max-tokens'
  /** A stop reason in the provider's own word, in place of the usual one. */
  reason?: string
  /** The Responses API's message that comes before the final answer. */
  commentary?: string
  usage?: Partial<Tokens>
  /** Changes a stream's frames, to cut it short or to put something in it. */
  edit?(frames: Frame[]): Frame[]
  /** Awaited before each frame of a stream, counted from 0: for a slow stream, or one that dies half-way. */
  beforeFrame?(index: number): unknown
}

/** Each protocol words these as its provider does. */
export type Fault = 'invalid' | 'auth' | 'quota' | 'no-model' | 'rate-limit' | 'overloaded' | 'server-error'

export interface Failure {
  error: Fault
  message?: string
  /** In place of the provider's usual status. */
  status?: number
  headers?: Record<string, string>
}

/** An HTTP response, sent as it is. */
export interface RawResponse {
  status: number
  body: Wire
  headers?: Record<string, string>
}

/** `hang` never answers; `drop` cuts the connection. */
export type Reply = string | Answer | Failure | RawResponse | { hang: true } | { drop: true }

export type Script = (request: ModelRequest) => Reply | Promise<Reply>

/** Gives the replies in the order that requests arrive, and the last one from then on. */
export function inOrder(...replies: Reply[]): Script {
  let next = 0
  return () => replies[Math.min(next++, replies.length - 1)] as Reply
}

/** Gives each conversation the replies in order, and the last one from then on. */
export function byTurn(...replies: Reply[]): Script {
  return ({ turn }) => replies[Math.min(turn, replies.length - 1)] as Reply
}
