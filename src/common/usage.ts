// Guards against a back end whose report of usage would defeat a cap. A negative amount would lower the total and NaN
// would never reach it, so neither is added.

import type { Usage } from '../contract/usage.js'

const TOKEN_FIELDS = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens'] as const
const FIELDS = [...TOKEN_FIELDS, 'costUsd'] as const

/** The sum of two usages. Anything but a finite, non-negative number counts as not reported. */
export function addUsage(left: Usage, right: Usage | undefined): Usage {
  const sum: Usage = Object.assign({}, left)
  for (const field of FIELDS) {
    const amount = right?.[field]
    if (typeof amount === 'number' && Number.isFinite(amount) && amount >= 0) sum[field] = (sum[field] ?? 0) + amount
  }
  return sum
}

/** Tokens of every kind, or `undefined` when none were reported. */
export function totalTokens(usage: Usage): number | undefined {
  const reported = TOKEN_FIELDS.flatMap((field) => usage[field] ?? [])
  return reported.length === 0 ? undefined : reported.reduce((sum, amount) => sum + amount)
}
