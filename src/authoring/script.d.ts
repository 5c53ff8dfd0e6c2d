// The names that a workflow script can use. A script gets them from: /// <reference types="cordon/script" />
// biome-ignore-all lint/suspicious/noExplicitAny: scripts are JavaScript, in which `unknown` could not be narrowed by a cast

declare namespace Cordon {
  type Tool = import('../contract/policy.js').ToolName

  /** Any string, with `Known` offered first. */
  type Name<Known extends string> = Known | (string & {})

  interface AgentOptions {
    /** Names the agent in progress views and reports. */
    label?: string
    /** Default: the title of the last `phase()`. */
    phase?: string
    /** A JSON Schema. The call then gives a value that fits it, in place of text. */
    schema?: object
    model?: Name<'haiku' | 'sonnet' | 'opus' | 'fable'>
    effort?: Name<'low' | 'medium' | 'high' | 'xhigh' | 'max'>
    /** A built-in type, or one in `.claude/agents`. An unknown one makes the call reject. */
    agentType?: Name<'general-purpose' | 'Explore' | 'Plan'>
    /** The agent edits a copy of the repository, and its changes are kept as a patch. */
    isolation?: 'worktree'
    /** The folder that it starts in, inside the project or an added one. It can reach no more and no less. */
    cwd?: string
    /** Silence after which the agent is started again. Default 10 minutes. */
    stallMs?: number
    /** The only tools that it may have. This never adds to what the operator allows. */
    tools?: readonly Name<Tool>[]
    /** Tools that it may not have. */
    disallowedTools?: readonly Name<Tool>[]
  }

  /** What fits a schema, as far as the schema's type shows. One that is kept in a variable shows only its keys. */
  type Fitting<Schema> = Schema extends { properties: infer Properties }
    ? { -readonly [Key in keyof Properties]: Fitting<Properties[Key]> }
    : Schema extends { items: infer Item }
      ? Fitting<Item>[]
      : Schema extends { enum: readonly (infer Choice)[] }
        ? Choice
        : Schema extends { type: infer Type extends keyof Scalars }
          ? Scalars[Type]
          : any

  interface Scalars {
    string: string
    number: number
    integer: number
    boolean: boolean
  }

  /** Gets what the stage before gave, which is never `null`. The first stage gets the item. */
  type Stage<Previous, Item, Result> = (
    previous: Exclude<Awaited<Previous>, null>,
    item: Exclude<Item, null>,
    index: number,
  ) => Result

  type Slots<Result> = Promise<(Awaited<Result> | null)[]>
}

/** The run's input: any JSON value, or `undefined` when there is none. */
declare const args: any

/**
 * Starts an agent, and gives its answer as a value that fits `schema`, or `null` if it failed or was stopped.
 * Rejects when the schema is invalid, when no try fits it, and when the agent stays silent.
 */
declare function agent<const Schema extends object>(
  prompt: string,
  options: Omit<Cordon.AgentOptions, 'schema'> & { schema: Schema },
): Promise<Cordon.Fitting<Schema> | null>
/** Starts an agent, and gives its final text, or `null` if it failed or was stopped. Rejects when it stays silent. */
declare function agent(prompt: string, options?: Cordon.AgentOptions): Promise<string | null>

/** Calls every function at once, and gives their results in order. One that throws gives `null`. */
declare function parallel<const Thunks extends readonly (() => unknown)[]>(
  thunks: Thunks,
): Promise<{ -readonly [At in keyof Thunks]: Awaited<ReturnType<Thunks[At]>> | null }>

/** Takes each item through the stages by itself. A throw or a `null` skips that item's later stages, and gives `null`. */
declare function pipeline<Item, A>(items: readonly Item[], first: Cordon.Stage<Item, Item, A>): Cordon.Slots<A>
declare function pipeline<Item, A, B>(
  items: readonly Item[],
  first: Cordon.Stage<Item, Item, A>,
  second: Cordon.Stage<A, Item, B>,
): Cordon.Slots<B>
declare function pipeline<Item, A, B, C>(
  items: readonly Item[],
  first: Cordon.Stage<Item, Item, A>,
  second: Cordon.Stage<A, Item, B>,
  third: Cordon.Stage<B, Item, C>,
): Cordon.Slots<C>
declare function pipeline<Item>(items: readonly Item[], ...stages: Cordon.Stage<any, Item, unknown>[]): Promise<any[]>

/** Sets the phase of later `agent()` calls. */
declare function phase(title: string): void

/** Tells the operator of progress. */
declare function log(...parts: unknown[]): void

/** The operator's advice on output tokens. It stops nothing. */
declare const budget: {
  /** `null` unless the operator gave `--budget`. */
  readonly total: number | null
  /** By the agents whose results the script has received. */
  spent(): number
  /** `Infinity` when there is no total. */
  remaining(): number
}

/** Runs another script, one level deep, and gives its result. The target must be a literal. Rejects if that script throws. */
declare function workflow(target: string | { scriptPath: string }, args?: unknown): Promise<any>

// An interface and a var, so that they merge with the DOM's and Node's where an editor has loaded those.
interface Console {
  log(...parts: any[]): void
  info(...parts: any[]): void
  warn(...parts: any[]): void
  error(...parts: any[]): void
  debug(...parts: any[]): void
}

/** Each method is `log()`. */
declare var console: Console
