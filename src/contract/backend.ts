import type { Json, JsonSchema } from './json.js'
import type { AgentDefinition, Policy, ToolName } from './policy.js'
import type { Usage } from './usage.js'

/** One try of one `agent()` call, as plain JSON. Text in it comes from the script: never let it act as an option, command or path. */
export interface AgentRequest {
  /** All that a new conversation needs. On a schema retry it also holds the rejected answer and what was wrong. */
  prompt: string
  /** Answer with JSON text that fits this. Cordon validates it whatever the back end claims. */
  schema?: JsonSchema
  model?: string
  effort?: string
  label?: string
  phase?: string
  agentType?: string
  /** What `agentType` stands for. Its tools, model and effort are already folded into this request. */
  definition?: AgentDefinition
  /** The tools that this agent may use: the policy's, narrowed by the definition and the call. */
  tools: ToolName[]
  /**
   * Tools that the agent has only in part, and only from a back end that borrows Cordon's: Bash inside the wall,
   * WebFetch for some hosts, or what a rule such as `Bash(git diff:*)` grants. Never give these yourself.
   */
  limitedTools?: ToolName[]
  /**
   * The MCP tools that this agent may use, as `mcp__tickets__lookup`, or `mcp__tickets` for all of a server's. A tool's
   * part may hold `*`. Absent without `policy.mcp`.
   */
  mcpTools?: string[]
  /** The call's own `tools` option, as the script wrote it. */
  toolRules?: string[]
  /** Tools past the policy that the agent may ask for through `askPermission`. Empty when nobody is there to ask. */
  askableTools: ToolName[]
  policy: Policy
  /** Where the agent starts: the project, this call's worktree, or the folder that the call named with `cwd`. */
  cwd: string
  /** When the call named another folder: the project or the worktree, which is still what the agent may reach. */
  root?: string
  isolation?: 'worktree'
  /** In a git repository: the commit at which the run started, or the one that the call's worktree starts from. */
  head?: string
  /** Where the run is journaled. No agent may write there, even inside the project. */
  protectedFolders?: string[]
  promptCacheTtl?: '5m' | '1h'
  runId: string
  /** The call's place in start order, from 0. */
  agentId: number
  /** Counts from 1, over every retry and restart of the call. */
  try: number
  /** Names this try. A resume gives the same id to a try that was cut short, and a new one to a rerun. */
  tryId: string
  /** What the run may still spend as this try starts, when it has a cap. All its agents draw on the same amount. */
  allowance?: { tokens?: number; costUsd?: number }
  /** When the last reply or error had a `conversation`: send `message` there in place of `prompt`. */
  followUp?: { conversation: Json; message: string }
}

/** What a try produced. */
export interface AgentReply {
  /** The agent's final text. With a schema, JSON, bare or in a code fence. */
  text: string
  /** For this try alone. */
  usage?: Usage
  /** Whatever lets this back end continue the conversation. It comes back in `followUp`, and is not stored. */
  conversation?: Json
  /** The model that really answered. */
  model?: string
  /** From a back end with `ownWorktrees`: all the call's changes so far, as a git patch in base64. */
  patch?: string
}

/** A sign of life from a running try. Each one resets the stall timer. */
export type AgentActivity =
  /** The response has begun or goes on. The first one releases calls that wait for the same prompt cache. */
  | { type: 'output' }
  /**
   * A request to the model is about to be made, and the usage of earlier ones has been reported. Past a cap, `signal`
   * has aborted when `report` returns. For a back end that never reports this, each `usage` is the end of a turn.
   */
  | { type: 'turn' }
  /** The model may be at work that shows nothing, such as thinking. These alone keep a try for ten times `stallMs`. */
  | { type: 'heartbeat' }
  /** The try waits for something other than the model, such as a free worker. */
  | { type: 'waiting' }
  /** Time until the matching `tool-end` does not count as silence. */
  | { type: 'tool-start'; id: string; tool: string; detail?: string; via?: ToolOrigin }
  | { type: 'tool-end'; id: string; effects?: ToolEffects }
  /** The agent was refused a tool. It is counted in the outcome. With a `reason`, `flag` is what would allow it, if anything. */
  | { type: 'denied'; tool: string; detail?: string; reason?: string; flag?: string }
  /** The instruction files and skills that the agent starts with, or is told of. `preloaded` are the skills that it has whole. */
  | { type: 'briefed'; files: GivenFile[]; preloaded: ToolOrigin[] }
  /** A restriction can no longer be enforced. The try is dropped, and the run stops, resumable. */
  | { type: 'halt'; code: string; message: string }
  /** This try's usage so far, which counts if the try ends without reporting any. */
  | { type: 'usage'; usage: Usage }
  /** Something the operator should know. The same text is shown once a run. */
  | { type: 'notice'; message: string; code?: 'untrusted-flow' }

/** What one use of a tool did. Paths start at the agent's folder. */
export interface ToolEffects {
  failed?: boolean
  /** Where a command ran: inside the wall, outside it by a rule, or in an open shell. */
  ran?: 'wall' | 'outside' | 'shell'
  /** `null` when a limit or a signal ended the command. */
  exitCode?: number | null
  /** `sha256` is `null` for a file that was not there. */
  read?: { path: string; sha256: string | null }[]
  /** Files written or deleted, and refs moved. */
  wrote?: string[]
  /** Each `host:port` reached. */
  hosts?: string[]
}

/** An instruction file or a skill. Its path starts at the project's folder, unless it lies elsewhere. */
export interface GivenFile {
  path: string
  sha256: string
}

/** Where a tool came from, when the back end says. */
export interface ToolOrigin {
  skill?: string
  plugin?: string
  mcpServer?: string
}

/** An agent's request to use a tool past its policy. */
export interface PermissionRequest {
  tool: ToolName
  /** The command, path or address, in the agent's words. */
  detail: string
}

/** What Cordon lends a back end for one try. */
export interface BackendContext {
  /** Aborts when the try must end. Whatever the back end returns after that is dropped. */
  signal: AbortSignal
  report(activity: AgentActivity): void
  /** Resolves to false, and records the denial, when nobody is there, the tool is not askable, or the hook fails. */
  askPermission(request: PermissionRequest): Promise<boolean>
  /** Registers work for when the conversation is over, such as ending a process. The call waits for it, up to 15 seconds; a throw becomes a warning. */
  onCallEnd(cleanUp: () => void | Promise<void>): void
  /** What the run's tools share. A back end that wraps one of Cordon's passes it on, unread. */
  toolState?: unknown
}

/** Who would answer a request, and with what tools. */
export interface BackendDescription {
  /** All else that decides the answer, such as the back end's name, address and settings. Only its digest is stored. */
  service: unknown
  model?: string
  effort?: string
  /** Gives how it borrows Cordon's tools. A back end that wraps one of Cordon's passes it on, unread. */
  tools(): unknown
}

/** What a back end says of itself. Every field is optional. */
export interface BackendTraits {
  name?: string
  /** Each agent is a process on this machine, so the default concurrency follows the CPU count. */
  localProcess?: boolean
  /** In a fan-out, calls with the same prefix wait until the first one's response begins. */
  promptCache?: boolean
  /** `false` makes a token or cost cap refuse the run. Left unsaid, the run stops at the first reply that lacks the figure. */
  measures?: { tokens?: boolean; cost?: boolean }
  /** Its answers are made up, so no real back end reuses them. */
  rehearsal?: boolean
  /** Its agents use Cordon's own tools and no others. Without this, a policy with `run` or `deny` refuses the run. */
  borrowsTools?: boolean
  /** It makes worktrees itself and returns `patch`, as one that runs agents elsewhere must. */
  ownWorktrees?: boolean
  /** Cordon's own back ends give this when all that their agents see comes through its tools. `reuse: 'inputs'` needs it. */
  describe?(request: AgentRequest): BackendDescription | undefined
  /**
   * Called before each run. A throw refuses the run with that message: a missing program, or a policy that it cannot enforce.
   * Under a cap on cost, `models` has those that the script's text shows, with `undefined` for a call that names none.
   */
  preflight?(run: { policy: Policy; cwd: string; models?: (string | undefined)[] }): void | Promise<void>
  /** Ends what the back end keeps between calls. Its maker calls this; a run never does. */
  close?(): Promise<void>
}

/** Does one try of one agent. A throw fails that agent, which the script sees as `null`, unless it is an `AgentError` of another kind. */
export interface Backend {
  (request: AgentRequest, context: BackendContext): Promise<AgentReply> | AgentReply
  traits?: BackendTraits
}
