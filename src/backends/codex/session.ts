import { messageOf } from '../../common/text.js'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { AgentProcess } from '../../process/start.js'
import type { BorrowOptions } from '../../tools/tool.js'
import { borrowTools, type Toolbox } from '../../tools/toolbox.js'
import { agentBriefing } from '../shared/briefing.js'
import type { Conversation } from '../shared/conversations.js'
import { refusesSchema } from '../shared/http-errors.js'
import { findPricer, haltUnpriced } from '../shared/prices.js'
import type { CliOptions } from '../shared/program.js'
import { type ProviderSchema, schemaInstruction, strictSchema } from '../shared/strict-schema.js'
import { maySearch } from '../shared/web-search.js'
import type { Server } from './launch.js'
import type { TokenTotals, ToolCall, TurnEnding } from './messages.js'
import { Rpc } from './rpc.js'
import { codexShell } from './shell.js'
import { startThread, type Thread } from './thread.js'
import { Turn } from './turn.js'

/** OpenAI takes 500 pictures and 50 MB of base64 in a request. */
const MEDIA_LIMITS = { total: { files: 500, bytes: 36_000_000 } }

const ABOUT_TOOLS =
  "You have no execution environment: apply_patch and exec_command do not work. Reach the project through those of Read, Glob, Grep, Edit, Write and Bash that you have, with paths relative to the project's folder."

/** One `codex app-server` process with one thread. */
export class Session implements Conversation {
  readonly process: AgentProcess
  isReady = false
  private readonly rpc: Rpc
  private answer: ProviderSchema | undefined
  private turn: Turn | undefined
  private thread: Thread | undefined
  private totals: TokenTotals | undefined

  constructor(
    private readonly server: Server,
    private readonly request: AgentRequest,
    private readonly options: CliOptions,
  ) {
    this.process = server.process
    this.rpc = new Rpc(server.process)
    this.answer = request.schema && strictSchema(request.schema)
  }

  get hasProgress(): boolean {
    return this.totals !== undefined
  }

  get isQuiet(): boolean {
    return this.turn?.isQuiet ?? false
  }

  async take(text: string, context: BackendContext): Promise<AgentReply> {
    try {
      return await this.ask(text, context)
    } catch (error) {
      const { schema } = this.request
      if (!schema || !this.answer || !(error instanceof AgentError && refusesSchema(error))) throw error
      // Providers have limits on a strict schema that they do not publish. The thread already holds the message.
      this.answer = undefined
      return this.ask(schemaInstruction(schema), context)
    }
  }

  private async ask(text: string, context: BackendContext): Promise<AgentReply> {
    const { rpc, request, answer } = this
    const openShell = codexShell(request, context, rpc, this.server, () => this.thread?.keyNames ?? [])
    const tools = await borrowTools(request, context, { ...lending(this.options), openShell })
    const inWords = request.schema && !answer ? [schemaInstruction(request.schema)] : []
    const instructions = [ABOUT_TOOLS, agentBriefing(request, tools), ...inWords].join('\n\n')
    const offered = tools.offered.map(({ name, description, inputSchema }) => ({
      type: 'function',
      name,
      description,
      inputSchema,
    }))
    const searches = maySearch(tools, request, context.report, 'codex')
    this.thread ??= await startThread(rpc, request, { env: this.server.env, instructions, tools: offered, searches })
    const { id: threadId, model } = this.thread

    // It fails when the turn has just ended by itself.
    const interrupt = (turnId?: string): void => void rpc.call('turn/interrupt', { threadId, turnId }).catch(() => {})
    const pricer = await findPricer(model, { prices: this.options.prices })
    if (!pricer) haltUnpriced(model, request, context)
    const { definition, allowance } = request
    const settings = { before: this.totals, maxTurns: definition?.maxTurns, isCapped: allowance !== undefined }
    const onUnoffered = (tool: string, input: unknown): string =>
      tools.refuseUnoffered(tool.replace(/^cordon__/, 'mcp__'), input)
    const turn = new Turn(context, { ...settings, pricer, interrupt, onUnoffered })
    this.turn = turn
    const ended = new Promise<TurnEnding>((resolve) => {
      rpc.listener = (message) => {
        const { id, method, params } = message
        this.isReady ||= method === 'item/completed'
        if (method === 'turn/completed') resolve(params.turn)
        else if (id === undefined) turn.follow(message)
        else if (method !== 'item/tool/call') rpc.answer(id)
        else if (turn.admitsTool())
          void answerCall(tools, params).then(async (result) => (await turn.mayGoOn()) && rpc.answer(id, result))
      }
    })
    const start = { threadId, input: [{ type: 'text', text }], effort: request.effort, outputSchema: answer?.schema }
    await rpc.call('turn/start', start).catch((error) => {
      // It carries the script's words, so its refusal is this agent's failure and must not stop the run.
      throw new AgentError('failed', messageOf(error))
    })
    const ending = await Promise.race([ended, rpc.lost])
    this.totals = turn.totals ?? this.totals
    const reply = turn.conclude(ending, this.server.retryDelayMs())
    return { ...reply, text: answer?.restore(reply.text) ?? reply.text, model }
  }
}

async function answerCall(tools: Toolbox, { tool, arguments: input }: ToolCall): Promise<object> {
  const { text, isError, picture } = await tools.call(tool, input)
  const shown = picture ? [{ type: 'inputImage', imageUrl: `data:${picture.mediaType};base64,${picture.base64}` }] : []
  return { success: !isError, contentItems: [{ type: 'inputText', text }, ...shown] }
}

/** Codex refuses a tool whose name starts with `mcp__`. */
export const lending = ({ env }: CliOptions): BorrowOptions => ({
  env,
  showsPictures: true,
  mediaLimits: MEDIA_LIMITS,
  mcpPrefix: 'cordon__',
})
