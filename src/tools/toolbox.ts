// The tools that every back end lends its agent. Each use takes one path: the policy, the operator's hooks, a person if
// need be, the tool, and the journal. A back end only translates.
import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import * as z from 'zod'
import type { AgentRequest, BackendContext, ToolEffects } from '../contract/backend.js'
import { AgentError, CordonError, messageOf } from '../contract/errors.js'
import type { JsonSchema } from '../contract/json.js'
import { type Policy, TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'
import { clip } from '../contract/text.js'
import { decide, type Leave, offeredTools, type Reach } from '../policy/decide.js'
import { personalFolder, realPath } from '../policy/folders.js'
import { partsDenied } from '../policy/grants.js'
import { hostGuard } from '../policy/hosts.js'
import { type Hook, type Inherited, loadInherited } from '../policy/inherited.js'
import { type PathRules, pathGuard } from '../policy/path-guard.js'
import { parseAllowedPath, ruleMatcher } from '../policy/path-patterns.js'
import { parseRule, type Refusal } from '../policy/rules.js'
import { folderBehind } from '../process/origins.js'
import { Bash } from './bash.js'
import { Edit, NotebookEdit, Read, Write } from './files.js'
import { askHooks, type HookedUse, hooksFor } from './hooks.js'
import { Glob, Grep } from './search-tools.js'
import { ToolState } from './state.js'
import { type Agent, type BorrowOptions, Denied, type Job, MAX_LINE, type Tool, type ToolResult } from './tool.js'
import { WebFetch } from './web-fetch.js'

/** WebSearch is not here: only a vendor can search, and its back end asks `permit`. */
const TOOLS: Partial<Record<ToolName, Tool<unknown>>> = { Read, Glob, Grep, Edit, Write, NotebookEdit, Bash, WebFetch }

const VERBS = { read: 'read', write: 'write', shell: 'run', network: 'reach' } as const

export interface OfferedTool {
  name: ToolName
  description: string
  inputSchema: JsonSchema
  isReadOnly: boolean
}

const schemas = new Map<Tool<unknown>, JsonSchema>()

function inputSchemaOf(tool: Tool<unknown>): JsonSchema {
  if (!schemas.has(tool)) {
    const { $schema, ...schema } = z.toJSONSchema(tool.input, { io: 'input' })
    schemas.set(tool, schema as JsonSchema)
  }
  return schemas.get(tool) as JsonSchema
}

/** Throws what would keep a back end from lending its tools: no wall, or settings of its own that cannot be read. */
export async function checkTools(
  { policy, cwd }: { policy: Policy; cwd: string },
  options: BorrowOptions = {},
): Promise<void> {
  await ownSettings(cwd, options)
  if (!policy.run) return
  const { requireWall } = await import('../wall/wall.js')
  const writes = policy.allow === 'read' ? 'throwaway' : 'project'
  await requireWall({ cwd: realPath(cwd), env: options.env ?? process.env, writes })
}

/** A back end that was given another environment has another user's settings. */
async function ownSettings(cwd: string, { claudeFolder: personal }: BorrowOptions): Promise<Inherited | undefined> {
  return personal === undefined || personal === personalFolder() ? undefined : loadInherited(cwd, { personal })
}

/** The tools of one try. Rejects with an `AgentError` of the kind `setup` when a restriction cannot be read. */
export async function borrowTools(
  request: AgentRequest,
  context: BackendContext,
  options: BorrowOptions = {},
): Promise<Toolbox> {
  try {
    const project = folderBehind(request.cwd)
    let state = context.toolState as ToolState | undefined
    if (!state) {
      // The back end was called with no run around it.
      const own = new ToolState(await loadInherited(project))
      context.onCallEnd(() => own.close())
      state = own
    }
    const inherited = [state.inherited, (await ownSettings(project, options)) ?? []].flat()
    const hooks = new Map(
      inherited.flatMap((one) => one.hooks).map((hook) => [JSON.stringify([hook, `${hook.matcher}`]), hook]),
    )
    const agent = describeAgent({ request, context, options, state }, inherited)
    return new Toolbox(agent, [...hooks.values()])
  } catch (error) {
    throw error instanceof CordonError ? new AgentError('setup', error.message) : error
  }
}

function describeAgent(given: Pick<Agent, 'request' | 'context' | 'options' | 'state'>, inherited: Inherited[]): Agent {
  const { cwd, policy, definition, protectedFolders } = given.request
  const root = realpathSync.native(cwd)
  const original = realPath(folderBehind(root))
  const deny = [
    ...(policy.deny ?? []).map((text) => parseRule(text)),
    ...inherited.flatMap((one) => one.deny),
    ...partsDenied(definition),
  ]
  const pathRules: PathRules = {
    protectedFolders,
    deny,
    original,
    allowed: policy.paths?.map((text) => parseAllowedPath(text, original)),
    // Under a policy that lets nobody write, there is nothing to share.
    otherFolders: policy.run || policy.allow !== 'read' ? [given.state.scratch()] : [],
  }
  const reach: Reach = {
    request: given.request,
    deny,
    paths: pathGuard(cwd, pathRules),
    hosts: hostGuard(policy, deny),
    namesPath: (rule, path) => ruleMatcher(rule, original)(resolve(original, relative(root, path))),
  }
  return { ...given, root, pathRules, reach }
}

export class Toolbox {
  /** Cordon's own, in a fixed order, so that agents share a cached prefix. */
  readonly offered: OfferedTool[]
  private readonly usable: ToolName[]

  constructor(
    private readonly agent: Agent,
    private readonly hooks: Hook[],
  ) {
    this.usable = offeredTools(agent.reach)
    this.offered = this.usable.flatMap((name) => {
      const tool = TOOLS[name]
      const isReadOnly = TOOL_NEEDS[name] === 'read'
      return tool ? { name, description: tool.describe(agent), inputSchema: inputSchemaOf(tool), isReadOnly } : []
    })
  }

  /** What the agent should know of its tools, for its system prompt. */
  get briefing(): string | undefined {
    const [scratch] = this.offered.length > 0 ? (this.agent.pathRules.otherFolders ?? []) : []
    return scratch && `Files that are only for other agents of this workflow go in ${scratch}, which you all share.`
  }

  /** Whether the agent may use a tool at all, if only by asking. */
  has(tool: ToolName): boolean {
    return this.usable.includes(tool)
  }

  /** Whether every use of a tool is allowed, so that a vendor which cannot ask before each may have it. */
  givesOutright(tool: ToolName): boolean {
    return this.has(tool) && this.agent.request.tools.includes(tool) && hooksFor(this.hooks, tool).length === 0
  }

  /** Does one use of one of Cordon's tools. Never rejects. */
  async call(name: string, given: unknown): Promise<ToolResult> {
    const tool = TOOL_NAMES.find((known) => known === name)
    const own = tool && TOOLS[tool]
    try {
      if (!own || !this.has(tool)) throw new Error(this.refuseUnoffered(name, given))
      const input = own.input.parse(given)
      const result = await this.perform(tool, input as object, own.target, (job) => own.run(input, job))
      return typeof result === 'string' ? { text: result } : result
    } catch (error) {
      return {
        text: clip(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error), MAX_LINE),
        isError: true,
      }
    }
  }

  /** Does a use that a vendor's protocol has its own form for, such as ACP's file calls. Rejects with `Denied`. */
  async perform<Result>(
    tool: ToolName,
    input: object,
    target: (input: object) => string,
    run: (job: Job) => Result | Promise<Result>,
    isApproved = false,
  ): Promise<Result> {
    const { report } = this.agent.context
    const id = randomUUID()
    const admit = (step: object): Promise<Leave> =>
      this.admit({ id, tool, input: step, target: target(step) }, isApproved)
    const leave = await admit(input)
    const effects: ToolEffects = {}
    report({ type: 'tool-start', id, tool, detail: detailOf(input) })
    try {
      const blocked: Job['blocked'] = (...parts) => this.record(...parts)
      return await run({ ...this.agent, leave, effects, admit, blocked })
    } catch (error) {
      effects.failed = true
      throw error
    } finally {
      report({ type: 'tool-end', id, effects })
    }
  }

  /** Whether a vendor's own tool may do this, with nothing of Cordon's around it. Gives the reason when not. */
  async permit(tool: ToolName, target: string | undefined, input: object): Promise<string | undefined> {
    try {
      const { where = 'shell' } = await this.admit({ id: randomUUID(), tool, input, target })
      if (where === 'shell') return undefined
      const reason = "only Cordon's Bash tool can hold a command to the policy"
      this.record(tool, detailOf(input), { reason })
      return `You may not run this: ${reason}.`
    } catch (error) {
      return messageOf(error)
    }
  }

  /** Records a try at a tool that the agent was never offered, and gives the words for it. */
  refuseUnoffered(name: string, input: unknown): string {
    const tool = TOOL_NAMES.find((known) => known === name)
    if (tool && !this.has(tool)) {
      const own = TOOLS[tool]
      const parsed = own?.input.safeParse(input)
      const decision = decide(this.agent.reach, {
        tool,
        target: parsed?.success ? own?.target(parsed.data) : undefined,
      })
      if (decision.verdict === 'deny') this.record(tool, detailOf(input), decision)
    }
    return `You have no tool named ${name}. You have: ${this.offered.map((one) => one.name).join(', ') || 'none'}.`
  }

  private async admit(use: HookedUse, isApproved = false): Promise<Leave> {
    const { context, reach, state } = this.agent
    const { tool, target } = use
    const detail = detailOf(use.input)
    const refuse = (refusal: Refusal): Denied => {
      this.record(tool, detail, refusal)
      return new Denied(`You may not ${VERBS[TOOL_NEEDS[tool]]} ${clip(target ?? detail, 300)}: ${refusal.reason}.`)
    }
    context.signal.throwIfAborted()
    const decision = decide(reach, use)
    if (decision.verdict === 'deny') throw refuse(decision)
    if (isApproved) return decision
    const objection = await this.askHooks({ ...use, path: decision.path })
    if (objection !== undefined)
      throw refuse({ reason: `a hook of the operator's denies it: ${clip(objection, 1000)}` })
    // The run records this denial itself.
    if (decision.verdict === 'ask' && !(await context.askPermission({ tool, detail })))
      throw new Denied('The operator did not allow this.')
    context.signal.throwIfAborted()
    // A person who reads a command can let it out. One answer for every command gives only the wall.
    const isConfined = decision.verdict === 'ask' && tool === 'Bash' && state.allowedForRun.has(tool)
    return isConfined ? { ...decision, where: 'wall' } : decision
  }

  private async askHooks(use: HookedUse): Promise<string | undefined> {
    if (hooksFor(this.hooks, use.tool).length === 0) return undefined
    const { report } = this.agent.context
    // A slow hook is no silent model.
    const alive = setInterval(() => report({ type: 'waiting' }), 50)
    try {
      return await askHooks(this.hooks, use, this.agent)
    } catch (error) {
      if (error instanceof CordonError) report({ type: 'halt', code: error.code, message: error.message })
      throw error
    } finally {
      clearInterval(alive)
    }
  }

  private record(tool: string, detail: string, { reason, flag }: Refusal): void {
    this.agent.context.report({ type: 'denied', tool, detail, reason, flag })
  }
}

/** The command, path or address that a use is about, in the agent's words. */
export function detailOf(input: unknown): string {
  const { file_path, notebook_path, command, url, query, pattern, path } = Object(input) as Record<string, unknown>
  const one = [file_path, notebook_path, command, url, query].find((part) => typeof part === 'string')
  return (one as string | undefined) ?? [pattern, path].filter((part) => typeof part === 'string').join(' in ')
}
