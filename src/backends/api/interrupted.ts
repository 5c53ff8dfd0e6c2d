import type { LanguageModelV3Message } from '@ai-sdk/provider'
import type { AgentRequest } from '../../contract/backend.js'

/** Longer than a run backs off by default. Nothing says when a call that is waiting has been given up. */
const KEEP_MS = 20 * 60_000

interface Kept {
  request: AgentRequest
  messages: LanguageModelV3Message[]
  expiry: NodeJS.Timeout
}

/**
 * Conversations that a busy provider cut short, for the call's next try. Begun again from the first turn, a long one
 * would be paid for twice, and could meet the same rate limit for ever.
 */
export class Interrupted {
  private readonly kept = new Map<string, Kept>()

  keep(request: AgentRequest, messages: LanguageModelV3Message[]): void {
    const key = keyOf(request)
    this.kept.set(key, { request, messages, expiry: setTimeout(() => this.kept.delete(key), KEEP_MS).unref() })
  }

  /** Nothing for a try in a fresh worktree, which lacks the edits that the conversation speaks of. */
  take(next: AgentRequest): LanguageModelV3Message[] | undefined {
    const kept = this.kept.get(keyOf(next))
    if (!kept) return undefined
    this.kept.delete(keyOf(next))
    clearTimeout(kept.expiry)
    const { request: last, messages } = kept
    return next.try === last.try + 1 && next.cwd === last.cwd && next.prompt === last.prompt ? messages : undefined
  }
}

function keyOf({ runId, agentId }: AgentRequest): string {
  return `${runId}/${agentId}`
}
