import type { Json } from '../../contract/json.js'

// The parts of Claude Code's stream-json protocol that Cordon reads. The Agent SDK's types describe the whole.

type ToolInput = Record<string, Json | undefined>

interface ApiUsage {
  input_tokens?: number | null
  output_tokens?: number | null
  cache_read_input_tokens?: number | null
  cache_creation_input_tokens?: number | null
}

export interface ModelTotals {
  inputTokens: number
  outputTokens: number
  cacheReadInputTokens: number
  cacheCreationInputTokens: number
  costUSD: number
  costBasis?: string
}

type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: ToolInput }
  | { type: 'tool_result'; tool_use_id: string }

export interface AssistantMessage {
  type: 'assistant'
  message: { id: string; model: string; content: Block[] }
  /** Set when Claude Code, not the model, wrote this message to report a failure. */
  error?: string
}

export interface StreamEvent {
  type: 'stream_event'
  event: {
    type: string
    message?: { id: string; model: string; usage?: ApiUsage }
    content_block?: { type: string }
    delta?: { stop_reason?: string | null }
    usage?: ApiUsage
  }
}

/** How a subscription stands. `resetsAt` is in seconds since 1970. */
export interface LimitInfo {
  status: string
  resetsAt?: number
  isUsingOverage?: boolean
}

export interface ApiRetry {
  type: 'system'
  subtype: 'api_retry'
  retry_delay_ms: number
  error_status: number | null
  error: string
}

export interface ControlRequest {
  type: 'control_request'
  request_id: string
  request:
    | { subtype: 'can_use_tool'; tool_name: string; input: ToolInput; tool_use_id: string }
    | { subtype: 'hook_callback'; callback_id: string; tool_use_id?: string }
    | { subtype: 'mcp_message'; message: Json }
}

export interface Result {
  type: 'result'
  subtype: string
  is_error: boolean
  result?: string
  errors?: string[]
  stop_reason?: string | null
  api_error?: string
  api_error_status?: number | null
  api_error_params?: { connection_code?: string }
  startup_failure_reason?: string
  /** Since the process started, not for this turn. */
  modelUsage?: Record<string, ModelTotals>
}

export type Message =
  | AssistantMessage
  | StreamEvent
  | ApiRetry
  | ControlRequest
  | Result
  | { type: 'user'; message: { content: Block[] | string } }
  | { type: 'system'; subtype: 'model_fallback' | 'model_refusal_fallback'; content: string }
  | { type: 'system'; subtype: 'status'; status: string | null }
  | { type: 'rate_limit_event'; rate_limit_info: LimitInfo }
  | { type: 'control_response'; response: { subtype: string; request_id: string; error?: string } }
