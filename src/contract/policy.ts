// Guards against a grant that nobody gave. A field that is absent grants nothing, the default only reads, and each tool
// is listed with what it needs. A new key also needs a row in policy/keys.ts, and a new tool an entry in
// tools/toolbox.ts.

import type { Limits } from './limits.js'

/** What the operator lets agents do. Nothing in a script or in the project under work widens it. */
export interface Policy {
  /** `read` the project, also `write` it, or also run an open `shell`, with the operator's whole account. Default `read`. */
  allow: 'read' | 'write' | 'shell'
  /** Whether agents get web tools, and confined commands every public host. Default false. */
  network: boolean
  /** Models that a call may name. Any other call resolves to `null`. Default: all. */
  models?: string[]
  /** Agent types that a call may name. Any other call resolves to `null`. Default: all. */
  agentTypes?: string[]
  /** Whether agents get Bash inside the wall. It goes with `read` or `write`. Default false. */
  run?: boolean
  /** `HOST[:PORT]`s that confined commands and WebFetch reach. `*.example.com` is a family. */
  hosts?: string[]
  /** Commands that run outside the wall, with the operator's credentials, such as `gh pr view:*`. */
  outside?: string[]
  /** Paths for which the rule of guarded names is lifted, such as `CLAUDE.md`. Never `.git` or Cordon's state. */
  paths?: string[]
  /** More folders under the same rules as the project. A relative path starts at the project's folder. */
  dirs?: string[]
  /** Rules as Claude Code writes them, such as `Bash(git push:*)`. They outrank every grant. */
  deny?: string[]
  /** MCP servers whose tools agents get, such as `tickets`, or single tools, such as `tickets__lookup`. */
  mcp?: string[]
  /** Whether agents get the project's instructions, skills and git status, as text. Default false. */
  trustProject?: boolean
}

export const DEFAULT_POLICY: Readonly<Policy> = { allow: 'read', network: false }

/** Each tool that an agent can have, by its Claude Code name, with what the policy must grant for it. A new one goes last. */
export const TOOL_NEEDS = {
  Read: 'read',
  Glob: 'read',
  Grep: 'read',
  Edit: 'write',
  Write: 'write',
  NotebookEdit: 'write',
  Bash: 'shell',
  WebFetch: 'network',
  WebSearch: 'network',
} as const

/** A tool that an agent can have. Back ends map these names to their own tools. */
export type ToolName = keyof typeof TOOL_NEEDS

export const TOOL_NAMES = Object.keys(TOOL_NEEDS) as ToolName[]

/** A kind of agent that a script names with `agentType`. It can narrow the policy's tools, never widen them. */
export interface AgentDefinition {
  name: string
  description?: string
  /** Added to the agent's system prompt. */
  instructions: string
  /** The only tools that it may have. Names that Cordon does not know grant nothing. */
  tools?: string[]
  disallowedTools?: string[]
  /** Used when the call names no model. */
  model?: string
  /** Used when the call names no effort. */
  effort?: string
  maxTurns?: number
  /** Each of its agents gets a worktree. Outside git the call throws. */
  isolation?: 'worktree'
  /** Its agents get no tool that writes, and no Bash. */
  permissionMode?: 'plan'
  /** It says `model: inherit`, so the operator's default for subagents does not apply. */
  inheritsModel?: boolean
  /** Skills whose whole text its agents start with. */
  skills?: string[]
  /** The only servers of `policy.mcp` whose tools it may have. */
  mcpServers?: string[]
  /** Its agents start without CLAUDE.md and its kin. */
  omitClaudeMd?: boolean
  /** Fields of its file that have no effect. A run that uses it warns of them. */
  ignored?: string[]
}

/** What a lock holds a run to. */
export interface LockTerms {
  /** The SHA-256 of its bytes. */
  script: string
  /** The same, by `name:<name>` or `path:<scriptPath>`. */
  children?: Record<string, string>
  /** By name, the SHA-256 of each agent definition as it is parsed. */
  definitions?: Record<string, string>
  policy?: Partial<Policy>
  /** By title. Each narrows `policy`. */
  phases?: Record<string, Partial<Policy>>
  /** One that is absent stands at its default. */
  limits?: Partial<Limits>
}

/** A lock as a run stores it. `file` starts at the project's folder, unless it lies elsewhere. */
export interface StoredLock extends LockTerms {
  file?: string
}
