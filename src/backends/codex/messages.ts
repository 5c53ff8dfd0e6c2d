import type { Json } from '../../contract/json.js'

// The parts of Codex's app-server protocol that Cordon reads. `codex app-server generate-ts` describes the whole.

export interface TokenTotals {
  /** Cached input included. */
  inputTokens: number
  cachedInputTokens: number
  cacheWriteInputTokens?: number
  outputTokens: number
}

interface LimitWindow {
  usedPercent: number
  /** In seconds since 1970. */
  resetsAt: number | null
}

export interface TurnError {
  message: string
  additionalDetails?: string | null
  /** A name, or an object with a name as its one key. */
  codexErrorInfo?: string | Record<string, { httpStatusCode?: number | null }> | null
}

export interface TurnEnding {
  status: string
  error?: TurnError | null
}

export interface Item {
  type: string
  id: string
  text?: string
  /** Set on a remark that the agent makes while it works. */
  delivery?: string | null
  /** `commentary` for a message that is not the answer. */
  phase?: string | null
  query?: string
}

/** What goes to the model or comes from it, as the Responses API has it. */
export interface RawItem {
  type: string
  call_id?: string
  name?: string
  /** JSON. */
  arguments?: string
  output?: unknown
}

export interface CodexToolCall {
  callId: string
  tool: string
  arguments: Json
}

/** One with an `id` is a request. */
export type ServerMessage = { id?: number | string } & (
  | { method: 'item/tool/call'; params: CodexToolCall }
  | { method: 'item/started' | 'item/completed'; params: { item: Item } }
  | { method: 'thread/tokenUsage/updated'; params: { tokenUsage: { total: TokenTotals } } }
  | { method: 'rawResponseItem/completed'; params: { item: RawItem } }
  | { method: 'rawResponse/completed'; params: { usage: TokenTotals | null } }
  | {
      method: 'account/rateLimits/updated'
      params: { rateLimits: Record<'primary' | 'secondary', LimitWindow | null> }
    }
  | { method: 'error'; params: { error: TurnError; willRetry: boolean } }
  | { method: 'turn/started'; params: { turn: { id: string } } }
  | { method: 'turn/completed'; params: { turn: TurnEnding } }
)

/** The operator's configuration, as `config/read` gives it. */
export interface Config {
  model_provider?: string | null
  openai_base_url?: string | null
  model_providers?: Record<string, { env_key?: string | null }>
  mcp_servers?: Record<string, unknown>
}
