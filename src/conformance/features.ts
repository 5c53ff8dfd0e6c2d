/** Each clause of docs/spec.md, and so each case, is in one of these. */
export const AREAS = ['core', 'resume', 'sugar', 'containment', 'cordon'] as const

export type Area = (typeof AREAS)[number]

/** What a case can need of an adapter, beyond its area. docs/conformance.md says what each one takes. */
export const ABILITIES = [
  'schema-retries',
  'agent-types',
  'worktree',
  'labels',
  'logs',
  'stalls',
  'activity',
  'cancel',
  'stop',
  'stop-agent',
  'kill',
  'many-agents',
  'limit-cpu',
  'limit-memory',
] as const

export const FEATURES = [...AREAS, ...ABILITIES] as const

export type Feature = (typeof FEATURES)[number]
