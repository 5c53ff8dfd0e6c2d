// What the tools ask of a wall, on any system.
import type { HostGuard } from '../policy/hosts.js'
import type { PathGuard } from '../policy/path-guard.js'
import type { Refusal } from '../policy/rules.js'
import type { Loans } from '../process/origins.js'

/** The wall around the commands of one agent call. */
export interface WallOptions {
  /** The real path of the agent's folder: the project, a folder inside its repository, or a worktree. */
  cwd: string
  /** The real path at which commands start. Default: `cwd`. */
  start?: string
  /** Real paths of more folders, under the same rules as `cwd`. */
  added?: readonly string[]
  /** For an agent in one of Cordon's worktrees: the root of the project that it was made from. */
  project?: string
  /** What that worktree reads from the project. */
  loans?: Loans
  /** `throwaway`: writes go to a view that lasts until `close`. `project`: each command's writes are written back. */
  writes: 'throwaway' | 'project'
  paths: PathGuard
  /** Equal for walls whose `paths` judge alike, so that they can share what was found by walking the project. */
  pathsKey: string
  hosts: HostGuard
  /** The operator's environment. A command gets an allow-list of it. */
  env: NodeJS.ProcessEnv
  /** An existing folder that the run's agents share. A command sees it at the same path, and writes to it directly. */
  scratch: string
  /** Where the user's overwritten content and the old values of refs are kept. It is made when first needed. */
  keep: string
  /** Tells the operator. The same text is shown once a run. */
  notice(message: string): void
  /** In place of the stated limits. */
  limits?: Partial<WallLimits>
}

export interface WallLimits {
  outputBytes: number
  memoryBytes: number
  /** Threads count too. */
  processes: number
  /** For the view, the home folder and the temporary folder together. */
  diskBytes: number
  scratchBytes: number
}

export interface Command {
  /** A line for bash, in the agent's words. */
  line: string
  timeoutMs: number
  /** Aborting ends the command, writes nothing back, and rejects with the signal's reason. */
  signal: AbortSignal
}

/** Something that the wall stopped, and saw that it did. */
export interface Block extends Refusal {
  kind: 'read' | 'write' | 'host'
  /** A path from the agent's folder, a ref, or `host:port`. */
  what: string
}

export interface CommandResult {
  /** Standard output and error, as they came, with the middle cut out past the limit. */
  output: string
  /** `null` when a limit or a signal ended it. */
  exitCode: number | null
  /** Whole sentences for the agent: the limit that ended it, or why a change was not kept. Blocks are told apart. */
  notes: string[]
  blocks: Block[]
  /** Hidden files that its output says it looked for. The notes tell the agent of them. */
  missed?: Block[]
  /** What was written back or deleted, from the agent's folder, less git's own files. Moved refs are `refs/...`. */
  wrote: string[]
  /** Whether it tried an allowed host whose name could not be looked up. */
  lookupFailed?: boolean
  /** Each `host:port` that it reached. */
  hosts: string[]
}

export interface Wall {
  /** Runs one command. Calls take turns. Rejects with the `CordonError` `wall-unavailable` when no wall can be built. */
  run(command: Command): Promise<CommandResult>
  /** Ends what is running, and removes the view and the temporary folder. */
  close(): Promise<void>
}

/** The wall of one system, once its first command has come. */
export interface BuiltWall {
  run(command: Command): Promise<CommandResult>
  remove(): Promise<void>
}
