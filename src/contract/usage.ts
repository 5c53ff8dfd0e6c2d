/** What one try, or many, used. A figure that the back end did not report is absent, never zero. */
export interface Usage {
  /** Input that was neither read from the prompt cache nor written to it. */
  inputTokens?: number
  outputTokens?: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
  costUsd?: number
}
