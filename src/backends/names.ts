export const BACKEND_NAMES = ['claude', 'codex', 'api', 'acp', 'command', 'host', 'rehearsal', 'temporal'] as const

export type BackendName = (typeof BACKEND_NAMES)[number]
