// Guards against a failure that passes for an answer. A back end must say which kind it is, and the run alone decides
// from that whether to try again, stop, or give the script `null`.

import type { Code } from './error-codes.js'
import type { Json } from './json.js'
import type { Usage } from './usage.js'

export const AGENT_ERROR_KINDS = [
  'rate-limit',
  'overloaded',
  'unreachable',
  'server-error',
  'auth',
  'quota',
  'setup',
  'refusal',
  'turn-limit',
  'blocked',
  'failed',
] as const

/**
 * Why a try failed, which decides what the run does next.
 *
 * - `rate-limit`, `overloaded`, `unreachable`: the whole run backs off and tries again. If nothing gets through, it stops.
 * - `server-error`: this call is tried three times in a row with no turn served, and then resolves to `null`.
 * - `auth`, `quota`, `setup`: the run stops, resumable, and the script gets no `null`.
 * - `refusal`, `turn-limit`, `blocked`, `failed`: the call resolves to `null`.
 */
export type AgentErrorKind = (typeof AGENT_ERROR_KINDS)[number]

/** What a back end throws to say why a try failed. Any other throw counts as the kind `failed`. */
export class AgentError extends Error {
  override readonly name = 'AgentError'
  readonly kind: AgentErrorKind
  /** The provider's Retry-After. For `quota`, the time until it is reset. */
  readonly retryAfterMs?: number
  /** What the failed try used. */
  readonly usage?: Usage
  /** From a back end with `ownWorktrees`: the changes that the failed agent left, as in a reply. */
  patch?: string
  /** With a kind that is tried again: the next try is a `followUp` in this conversation, and does not start from nothing. */
  conversation?: Json

  constructor(kind: AgentErrorKind, message: string, details: { retryAfterMs?: number; usage?: Usage } = {}) {
    super(message)
    this.kind = kind
    this.retryAfterMs = details.retryAfterMs
    this.usage = details.usage
  }
}

/** A fault that Cordon can name. `code` is stable, and `message` gives the cause and the fix. */
export class CordonError extends Error {
  override readonly name = 'CordonError'
  readonly code: string

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** How Cordon itself makes one, so that the compiler checks its code. A host may give the class any code. */
export const cordonError = (code: Code, message: string, options?: ErrorOptions): CordonError =>
  new CordonError(code, message, options)
