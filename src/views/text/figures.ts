import { printableLine } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import type { Usage } from '../../contract/usage.js'

/** `950`, `12.3k`, `1.5M`. */
export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(Math.round(tokens))
  return tokens < 999_950 ? `${(tokens / 1000).toFixed(1)}k` : `${(tokens / 1_000_000).toFixed(1)}M`
}

/** `$1.20`, and `$0.0042` below a cent. */
export function formatCost(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`
}

/** `0.4s`, `2m 05s`, `1h 02m`. */
export function formatDuration(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`
  const seconds = Math.round(ms / 1000)
  const pad = (part: number): string => String(part % 60).padStart(2, '0')
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes}m ${pad(seconds)}s` : `${Math.floor(minutes / 60)}h ${pad(minutes)}m`
}

/** `12.3k tokens, $0.42`, with only the figures that were reported. Empty when none were. */
export function formatUsage(usage: Usage): string {
  const tokens = totalTokens(usage)
  const parts = [
    tokens !== undefined && `${formatTokens(tokens)} tokens`,
    usage.costUsd !== undefined && formatCost(usage.costUsd),
  ]
  return parts.filter(Boolean).join(', ')
}

/** `#3 review`: a call's id, as the commands that control a run take it, and its label. */
export function agentName({ agentId, label }: { agentId: number; label?: string }): string {
  return label ? `#${agentId} ${printableLine(label, 60)}` : `#${agentId}`
}

/** `2026-03-01 14:05`, in the local time zone. */
export function formatTime(at: number): string {
  const date = new Date(at)
  const pad = (part: number): string => String(part).padStart(2, '0')
  const day = `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`
  return `${day} ${pad(date.getHours())}:${pad(date.getMinutes())}`
}
