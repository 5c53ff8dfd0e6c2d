// The tools that every back end lends its agent. Each use takes one path: the policy, the operator's hooks, a person if
// need be, the tool, and the journal. A back end only translates.

import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { relative, resolve } from 'node:path'
import * as z from 'zod'
import { isObject } from '../common/json.js'
import { clip, messageOf } from '../common/text.js'
import type { AgentRequest, BackendContext, ToolEffects, ToolOrigin } from '../contract/backend.js'
import { AgentError, CordonError } from '../contract/errors.js'
import type { Json, JsonSchema } from '../contract/json.js'
import { type Policy, TOOL_NAMES, TOOL_NEEDS, type ToolName } from '../contract/policy.js'
import { denialsFor, pathRulesFor } from '../policy/call-rules.js'
import { type Decision, decide, decideMcp, type Leave, offeredTools, type Reach } from '../policy/decide.js'
import { personalFolder, realPath } from '../policy/folders.js'
import { hostGuard } from '../policy/hosts.js'
import { type Hook, type Inherited, loadInherited } from '../policy/inherited.js'
import { isMcpName } from '../policy/mcp-grants.js'
import { type PathGuard, type PathRules, pathGuard } from '../policy/path-guard.js'
import { ruleMatcher } from '../policy/path-patterns.js'
import { type Refusal, type Rule, refusalBy } from '../policy/rules.js'
import { deniesSkill, grantsSkill } from '../policy/skill-grants.js'
import { folderBehind, loansTo } from '../process/origins.js'
import { Bash } from './bash.js'
import { Edit, NotebookEdit, Write } from './files.js'
import { askHooks, type HookedUse, hooksFor } from './hooks.js'
import type { Sight } from './inputs/sight.js'
import type { TraceSlot } from './inputs/slot.js'
import { Trace } from './inputs/trace.js'
import { Knowledge, skillOrigin } from './knowledge/knowledge.js'
import { Library, type LibrarySettings } from './knowledge/library.js'
import { lentNames, offeredMcpTools, serverInstructions } from './mcp/offer.js'
import type { McpTool } from './mcp/servers.js'
import { Read } from './read.js'
import { Glob, Grep } from './search-tools.js'
import { ToolState } from './state.js'
import {
  type Agent,
  type Around,
  type BorrowOptions,
  Denied,
  type Job,
  MAX_LINE,
  type OfferedTool,
  type Tool,
  type ToolResult,
} from './tool.js'
import { addToTrail } from './trail.js'
import { WebFetch } from './web-fetch.js'

/** Each tool that contract/policy.ts names. Only a vendor can search, and its back end asks `permit`. */
const TOOLS: Record<ToolName, Tool<unknown> | undefined> = {
  Read,
  Glob,
  Grep,
  Edit,
  Write,
  NotebookEdit,
  Bash,
  WebFetch,
  WebSearch: undefined,
}

const VERBS = { read: 'read', write: 'write', shell: 'run', network: 'reach' } as const

const SKILL = {
  name: 'Skill',
  description: 'Loads the instructions of a skill, for you to follow.',
  isReadOnly: true,
  input: z.object({ skill: z.string().describe('Its name.'), args: z.string().max(10_000).nullish() }),
}

const schemas = new Map<object, JsonSchema>()

function inputSchemaOf(tool: { input: z.ZodType }): JsonSchema {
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
    const project = folderBehind(request.root ?? request.cwd)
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
    const root = realpathSync.native(request.root ?? request.cwd)
    const start = request.root === undefined ? root : request.cwd
    const deny = denialsFor(
      request,
      inherited.flatMap((one) => one.deny),
    )
    const library = libraryFor(state, {
      cwd: realPath(folderBehind(root)),
      trustsProject: request.policy.trustProject === true,
      deny,
      operator: state.inherited.operator && inherited.at(-1)?.operator,
    })
    const [opening, mcpTools] = await whileWaiting(
      context,
      Promise.all([library.opening, request.mcpTools?.length ? state.mcp.tools(request.policy, project) : []]),
    )
    // A check has no agent, and must know the status that an earlier one may have been given.
    const omitsStatus = state.checksInputs && request.agentId >= 0
    const knowledge = new Knowledge(library, opening, { request, report: context.report, root, deny, omitsStatus })
    const agent = describeAgent({ request, context, options, state, root, start }, deny, knowledge.folders)
    return new Toolbox(agent, [...hooks.values()], knowledge, lentNames(mcpTools, options))
  } catch (error) {
    throw error instanceof CordonError ? new AgentError('setup', error.message) : error
  }
}

function libraryFor({ libraries }: ToolState, settings: LibrarySettings): Library {
  const key = JSON.stringify(settings)
  if (!libraries.has(key)) libraries.set(key, new Library(settings))
  return libraries.get(key) as Library
}

/** A slow hook, git or server is no silent model. */
export function whileWaiting<Value>({ report }: BackendContext, wait: Promise<Value>): Promise<Value> {
  const alive = setInterval(() => report({ type: 'waiting' }), 50)
  return wait.finally(() => clearInterval(alive))
}

function describeAgent(given: Omit<Agent, 'reach' | 'pathRules'>, deny: Rule[], readableFolders: string[]): Agent {
  const { root: cwd = given.request.cwd, policy } = given.request
  const { root, start } = given
  const original = realPath(folderBehind(root))
  const pathRules: PathRules = {
    ...pathRulesFor(given.request, deny, original, root),
    start: start === root ? undefined : start,
    dependencies: loansTo(root)?.dependencies,
    // Under a policy that lets nobody write, there is nothing to share.
    otherFolders: policy.run || policy.allow !== 'read' ? [given.state.scratch()] : [],
    readableFolders,
  }
  let paths: PathGuard | undefined
  const reach: Reach = {
    request: given.request,
    deny,
    // Making a guard looks at the disk, and many agents never use a tool.
    get paths() {
      paths ??= pathGuard(cwd, pathRules)
      return paths
    },
    hosts: hostGuard(policy, deny),
    namesPath: (rule, path) => ruleMatcher(rule, original)(resolve(original, relative(root, path))),
  }
  return { ...given, pathRules, reach }
}

export class Toolbox {
  /** In a fixed order, so that agents share a cached prefix. */
  readonly offered: OfferedTool[]
  private readonly slot: TraceSlot | undefined
  private readonly trace: Trace | undefined
  private readonly sight: Sight | undefined
  private readonly usable: ToolName[]
  private readonly mcpTools: Map<string, McpTool>

  constructor(
    readonly agent: Agent,
    private readonly hooks: Hook[],
    readonly knowledge: Knowledge,
    /** All the run's MCP tools, by the names that the model is given. */
    private readonly lent: Map<string, McpTool>,
  ) {
    this.usable = offeredTools(agent.reach)
    this.offered = this.usable.flatMap((name) => {
      const tool = TOOLS[name]
      const isReadOnly = TOOL_NEEDS[name] === 'read'
      return tool ? { name, description: tool.describe(agent), inputSchema: inputSchemaOf(tool), isReadOnly } : []
    })
    const { input: _input, ...skill } = SKILL
    if (knowledge.hasSkills) this.offered.push({ ...skill, inputSchema: inputSchemaOf(SKILL) })
    this.mcpTools = offeredMcpTools(lent, agent.reach, agent.context)
    for (const [name, { name: whole, description, inputSchema, isReadOnly }] of this.mcpTools) {
      const words = name === whole ? description : `This is ${whole}. ${description}`
      this.offered.push({ name, description: words, inputSchema, isReadOnly })
    }
    this.slot = agent.state.traces.get(agent.request.agentId)
    this.trace = this.slot && Trace.in(this.slot)
    this.sight = this.trace?.open(this)
  }

  /** The tools of another agent like this one, at its start. */
  anew(): Toolbox {
    return new Toolbox(this.agent, this.hooks, this.knowledge.anew(), this.lent)
  }

  /** Takes the whole conversation after each turn, from a back end that can go on with `{ messages, cutShort: true }`. */
  turnEnded(messages: Json[]): void {
    if (!this.agent.context.signal.aborted) this.slot?.onTurn?.(messages)
  }

  /** Every name that a tool of any of the run's agents can have. */
  get possibleNames(): string[] {
    return [...TOOL_NAMES, SKILL.name, ...this.lent.keys()]
  }

  /** Instructions, skills, git's status and the environment, for the agent's system prompt. */
  get background(): string[] {
    return [...serverInstructions(this.mcpTools.values()), ...this.knowledge.briefing]
  }

  /** What the agent should know of its tools, for its system prompt. */
  get briefing(): string | undefined {
    const { otherFolders: [scratch] = [], added = [] } = this.offered.length > 0 ? this.agent.pathRules : {}
    const sentences = [
      added.length > 0 &&
        `Beside the project, you may work in these folders, under the same rules: ${added.join(', ')}.`,
      scratch && `Files that are only for other agents of this workflow go in ${scratch}, which you all share.`,
    ]
    return sentences.filter(Boolean).join(' ') || undefined
  }

  /** Whether the agent may use a tool at all, if only by asking. */
  has(tool: ToolName): boolean {
    return this.usable.includes(tool)
  }

  /** Whether every use of a tool is allowed, so that a vendor which cannot ask before each may have it. */
  givesOutright(tool: ToolName): boolean {
    // A search reads pages, and nothing could keep it from a domain that is denied.
    const deniesDomain = ({ tools, specifier }: Rule): boolean => tools.includes('WebFetch') && specifier !== undefined
    if (tool === 'WebSearch' && this.agent.reach.deny.some(deniesDomain)) return false
    return this.has(tool) && this.agent.request.tools.includes(tool) && hooksFor(this.hooks, tool).length === 0
  }

  /** Does one use of one of Cordon's tools. Never rejects. */
  async call(name: string, given: unknown): Promise<ToolResult> {
    const result = await ((this.sight && this.trace?.follow(this.sight, name, given)) ?? this.answer(name, given))
    addToTrail(this.agent.context.signal, name, given, result)
    return result
  }

  /** The same, with no trace. `around` stands between the policy's yes and the tool. */
  async answer(name: string, given: unknown, around: Around = (_job, run) => run()): Promise<ToolResult> {
    const tool = TOOL_NAMES.find((known) => known === name)
    const own = tool && TOOLS[tool]
    try {
      const mcp = this.mcpTools.get(name)
      if (mcp) return await this.callMcp(mcp, given)
      if (name === SKILL.name && this.knowledge.hasSkills) return await this.callSkill(SKILL.input.parse(given))
      if (!own || !this.has(tool)) throw new Error(this.refuseUnoffered(name, given))
      const input = own.input.parse(given)
      return await this.perform(tool, input as object, own.target, async (job) => {
        const said = await around(job, async () => own.run(input, job))
        const result = typeof said === 'string' ? { text: said } : said
        const file = tool === 'Glob' || tool === 'Grep' ? undefined : job.leave.path
        const news = file === undefined ? [] : await this.knowledge.uponUsing(file, job.effects)
        return { ...result, text: [result.text, ...news].join('\n\n') }
      })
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
    const id = randomUUID()
    const admit = (step: object): Promise<Leave> =>
      this.admitOwn({ id, tool, input: step, target: target(step) }, isApproved)
    const leave = await admit(input)
    const blocked: Job['blocked'] = (...parts) => this.record(...parts)
    return this.onRecord({ id, tool, input, target: target(input) }, undefined, (effects) =>
      run({ ...this.agent, leave, effects, admit, blocked }),
    )
  }

  /** Whether a vendor's own tool may do this, with nothing of Cordon's around it. Gives the reason when not. */
  async permit(tool: ToolName, target: string | undefined, input: object): Promise<string | undefined> {
    try {
      const { where = 'shell' } = await this.admitOwn({ id: randomUUID(), tool, input, target })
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
      const use = { tool, input, target: parsed?.success ? own?.target(parsed.data) : undefined }
      const decision = decide(this.agent.reach, use)
      if (decision.verdict === 'deny') this.record(tool, detailOfUse(use), decision)
    }
    const mcp = this.lent.get(name) ?? (isMcpName(name) && { name: name.trim(), isReadOnly: false })
    const verdict = mcp && !this.mcpTools.has(name) && decideMcp(this.agent.reach, mcp)
    if (verdict && verdict.verdict === 'deny') this.record(mcp.name, detailOfUse({ tool: mcp.name, input }), verdict)
    if (!mcp && !tool) this.record(name, detailOf(input), { reason: 'there is no such tool' })
    return `You have no tool named ${name}. You have: ${this.offered.map((one) => one.name).join(', ') || 'none'}.`
  }

  private async callMcp(tool: McpTool, given: unknown): Promise<ToolResult> {
    if (!isObject(given)) throw new Error('The input must be a JSON object.')
    const use = { id: randomUUID(), tool: tool.name, input: tool.restore(given) }
    await this.admit(use, decideMcp(this.agent.reach, tool), 'use it with')
    return this.onRecord(use, { mcpServer: tool.server }, async (effects) => {
      const result = await tool.run(use.input, this.agent)
      if (result.isError) effects.failed = true
      return result
    })
  }

  private async callSkill(input: z.infer<typeof SKILL.input>): Promise<ToolResult> {
    const { knowledge, agent } = this
    const skill = knowledge.skillNamed(input.skill)
    const denial = deniesSkill(agent.reach.deny, skill)
    const refusal = denial
      ? refusalBy(denial)
      : !grantsSkill(agent.request, skill) && { reason: 'it is not one of yours' }
    const use = { id: randomUUID(), tool: SKILL.name, input: { ...input, skill: skill.name } }
    await this.admit(use, refusal ? { verdict: 'deny', ...refusal } : { verdict: 'allow' }, 'load')
    return this.onRecord(use, skillOrigin(skill), (effects) => ({
      text: knowledge.load(skill, input.args ?? '', effects),
    }))
  }

  private async onRecord<Result>(
    use: HookedUse,
    via: ToolOrigin | undefined,
    run: (effects: ToolEffects) => Result | Promise<Result>,
  ): Promise<Result> {
    const { report } = this.agent.context
    const { id, tool } = use
    const effects: ToolEffects = {}
    report({ type: 'tool-start', id, tool, detail: detailOfUse(use), ...(via && { via }) })
    try {
      return await run(effects)
    } catch (error) {
      effects.failed = true
      throw error
    } finally {
      report({ type: 'tool-end', id, effects })
    }
  }

  private async admitOwn(use: HookedUse & { tool: ToolName }, isApproved = false): Promise<Leave> {
    const { context, reach, state } = this.agent
    const { tool } = use
    const leave = await this.admit(use, decide(reach, use), VERBS[TOOL_NEEDS[tool]], isApproved)
    if (isApproved || leave.verdict !== 'ask') return leave
    // The run records this denial itself.
    if (!(await context.askPermission({ tool, detail: detailOfUse(use) })))
      throw new Denied('The operator did not allow this.')
    context.signal.throwIfAborted()
    // A person who reads a command can let it out. One answer for every command gives only the wall.
    return tool === 'Bash' && state.allowedForRun.has(tool) ? { ...leave, where: 'wall' } : leave
  }

  /** Throws `Denied` unless the decision and the hooks let a use through. */
  private async admit(use: HookedUse, decision: Decision, verb: string, isApproved = false): Promise<Leave> {
    const { context } = this.agent
    const detail = detailOfUse(use)
    const refuse = (refusal: Refusal): Denied => {
      this.record(use.tool, detail, refusal)
      return new Denied(`You may not ${verb} ${clip(use.target ?? detail, 300)}: ${refusal.reason}.`)
    }
    context.signal.throwIfAborted()
    if (decision.verdict === 'deny') throw refuse(decision)
    if (isApproved) return decision
    const objection = await this.askHooks({ ...use, path: decision.path })
    if (objection !== undefined)
      throw refuse({ reason: `a hook of the operator's denies it: ${clip(objection, 1000)}` })
    context.signal.throwIfAborted()
    return decision
  }

  private async askHooks(use: HookedUse): Promise<string | undefined> {
    if (hooksFor(this.hooks, use.tool).length === 0) return undefined
    const { report } = this.agent.context
    try {
      return await whileWaiting(this.agent.context, askHooks(this.hooks, use, this.agent))
    } catch (error) {
      if (error instanceof CordonError) report({ type: 'halt', code: error.code, message: error.message })
      throw error
    }
  }

  private record(tool: string, detail: string, { reason, flag }: Refusal): void {
    this.agent.context.report({ type: 'denied', tool, detail, reason, flag })
  }
}

/** A tool whose input has none of the usual fields is told by what the policy judged. */
function detailOfUse({ tool, input, target = '' }: { tool: string; input: unknown; target?: string }): string {
  return isMcpName(tool) ? clip(JSON.stringify(input ?? {}), MAX_LINE) : detailOf(input) || target
}

/** The command, path or address that a use is about, in the agent's words. */
export function detailOf(input: unknown): string {
  const { file_path, notebook_path, command, url, query, skill, pattern, path } = Object(input) as Record<
    string,
    unknown
  >
  const one = [file_path, notebook_path, command, url, query, skill].find((part) => typeof part === 'string')
  return (one as string | undefined) ?? [pattern, path].filter((part) => typeof part === 'string').join(' in ')
}
