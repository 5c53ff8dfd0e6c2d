// Guards against a tool that acts before the policy has judged it. A tool only names its target, and runs on a `Job`,
// which the toolbox makes once the use is allowed.

import type * as z from 'zod'
import type { AgentRequest, BackendContext, ToolEffects } from '../contract/backend.js'
import type { JsonSchema } from '../contract/json.js'
import type { ToolName } from '../contract/policy.js'
import type { Leave, Reach } from '../policy/decide.js'
import type { Inherited } from '../policy/inherited.js'
import type { PathRules } from '../policy/path-guard.js'
import type { Refusal } from '../policy/rules.js'
import type { Wall } from '../wall/types.js'
import type { TraceSlot } from './inputs/slot.js'

/** The most that one use of a tool adds to a conversation, in characters. */
export const MAX_OUTPUT = 60_000
export const MAX_LINE = 2000

/** What the model is told. A refusal or a mistake is a result too, which it can act on. */
export interface ToolResult {
  text: string
  isError?: boolean
  picture?: { mediaType: string; base64: string }
  /** Pages of a PDF, and their text for a model that turns out not to take them. */
  document?: { base64: string; pages: number; text: string }
}

/** How a back end wants its tools. */
export interface BorrowOptions {
  /** The operator's environment. Default: this process's. */
  env?: NodeJS.ProcessEnv
  /** Variables that an open shell gets beside the allow-list. */
  passEnv?: readonly string[]
  /** The folder of Claude Code's whose deny rules and hooks hold too, where the back end has its own. */
  claudeFolder?: string
  /** Goes before the names of MCP tools, for a program that keeps `mcp__` for its own. */
  mcpPrefix?: string
  /** The longest name that a tool may have, where the program adds to it. Default 64. */
  longestName?: number
  /** Whether the back end can show the model a picture. */
  showsPictures?: boolean
  mediaLimits?: MediaLimits
  /** Runs the commands of an open shell, for a back end that has a sandbox of its own for them. */
  openShell?(line: string, timeoutMs: number): Promise<{ output: string; exitCode: number | null }>
}

/** What a tool may use of that which all a run's agents share. */
export interface SharedState {
  readonly inherited: Inherited
  /** By agent. A wall lasts over the tries of a call, and speaks through the latest. */
  readonly walls: Map<number, { wall: Wall; report: BackendContext['report'] }>
  /** By agent, while its call lasts. */
  readonly traces: Map<number, TraceSlot>
  /** Tools that a person has allowed for the rest of this attempt. */
  readonly allowedForRun: Set<ToolName>
  /** Whether the run is under `--reuse inputs`. */
  readonly checksInputs: boolean
  /** What `scratch` gave, if it has been asked. */
  readonly madeScratch: string | undefined
  /** The real path of the folder that the run's agents share. */
  scratch(): string
  /** Where the wall keeps the user's content that a command overwrote. */
  keep(): string
}

/** The agent on whose behalf tools run, for one try. */
export interface Agent {
  request: AgentRequest
  context: BackendContext
  options: BorrowOptions
  state: SharedState
  reach: Reach
  pathRules: PathRules
  /** The real path of its folder: the project's, or its worktree's. */
  root: string
  /** The real path at which its relative paths and commands start. */
  start: string
}

/** One use that the policy has let through. */
export interface Job extends Agent {
  leave: Leave
  /** For the journal. The tool adds what it did. */
  effects: ToolEffects
  /** Puts a further step, such as a redirect, through the same checks. Throws `Denied`. */
  admit(input: object): Promise<Leave>
  /** Records something that was blocked while the tool ran. */
  blocked(tool: string, detail: string, refusal: Refusal): void
}

export interface Tool<Input = never> {
  /** Names and parameters are the ones that scripts' prompts and models already know from Claude Code. */
  input: z.ZodType<Input>
  describe(agent: Agent): string
  /** The path, command or address that the policy judges. */
  target(input: Input): string
  run(input: Input, job: Job): string | ToolResult | Promise<string | ToolResult>
}

/** Has the compiler take a tool's input from its schema. */
export const defineTool = <Input>(tool: Tool<Input>): Tool<Input> => tool

/** The use was refused, and that is on record. Any other throw is the model's mistake or the disk's. */
export class Denied extends Error {}

/** Joins lines until there are too many or they are too long, and then adds `more`, which is given their number. */
export function boundedLines(lines: Iterable<string>, maxLines: number, more: (shown: number) => string): string {
  const kept: string[] = []
  let size = 0
  for (const line of lines) {
    size += line.length + 1
    if (kept.length === maxLines || size > MAX_OUTPUT) return [...kept, more(kept.length)].join('\n')
    kept.push(line)
  }
  return kept.join('\n')
}

/** What a back end's provider takes in one request. */
export interface MediaLimits {
  /** The kinds of picture, where it takes only some. */
  kinds?: string[]
  pictureBytes?: number
  /** Absent where a PDF cannot be passed as a document. */
  documentBytes?: number
  /** For a program that repeats every file in each request: the most, in one try. */
  total?: { files: number; bytes: number }
}

/** Stands between the policy's yes and the tool. */
export type Around = <Said>(job: Job, run: () => Promise<Said>) => Promise<Said>

export interface OfferedTool {
  /** What the model is to call it. */
  name: string
  description: string
  inputSchema: JsonSchema
  isReadOnly: boolean
}
