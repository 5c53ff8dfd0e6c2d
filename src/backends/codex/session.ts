import { rmdir } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../common/text.js'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { addedFolders, realPath } from '../../policy/folders.js'
import { folderBehind } from '../../process/origins.js'
import type { AgentProcess } from '../../process/start.js'
import { type BorrowOptions, MAX_OUTPUT } from '../../tools/tool.js'
import { borrowTools, type Toolbox } from '../../tools/toolbox.js'
import type { ProgramConversation } from '../shared/conversations.js'
import { refusesSchema } from '../shared/http-errors.js'
import { agentBriefing, maySearch } from '../shared/lending.js'
import { findPricer, haltUnpriced } from '../shared/prices.js'
import type { CliOptions } from '../shared/program.js'
import { type ProviderSchema, schemaInstruction, strictSchema } from '../shared/strict-schema.js'
import type { AppServer } from './launch.js'
import type { CodexToolCall, Config, TokenTotals, TurnEnding } from './messages.js'
import { Rpc } from './rpc.js'
import { CodexTurn } from './turn.js'

/** OpenAI takes 500 pictures and 50 MB of base64 in a request. */
const MEDIA_LIMITS = { total: { files: 500, bytes: 36_000_000 } }

const ABOUT_TOOLS =
  "You have no execution environment: apply_patch and exec_command do not work. Reach the project through Read, Bash and the other tools of that kind, where you have them, with paths relative to the project's folder."

/** One `codex app-server` process with one thread. */
export class CodexSession implements ProgramConversation {
  readonly process: AgentProcess
  isReady = false
  private readonly rpc: Rpc
  private answer: ProviderSchema | undefined
  private turn: CodexTurn | undefined
  private thread: Thread | undefined
  private totals: TokenTotals | undefined

  constructor(
    private readonly server: AppServer,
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
    const tools = await borrowTools(request, context, { ...codexLending(this.options), openShell })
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
    const turn = new CodexTurn(context, { ...settings, pricer, interrupt, onUnoffered })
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

async function answerCall(tools: Toolbox, { tool, arguments: input }: CodexToolCall): Promise<object> {
  const { text, isError, picture } = await tools.call(tool, input)
  const shown = picture ? [{ type: 'inputImage', imageUrl: `data:${picture.mediaType};base64,${picture.base64}` }] : []
  return { success: !isError, contentItems: [{ type: 'inputText', text }, ...shown] }
}

/** Codex refuses a tool whose name starts with `mcp__`. */
export const codexLending = ({ env }: CliOptions): BorrowOptions => ({
  env,
  showsPictures: true,
  mediaLimits: MEDIA_LIMITS,
  mcpPrefix: 'cordon__',
})

// An open shell on `codex` runs in Codex's own sandbox, which keeps its writes in the project and its network to the policy.

/** The status of a command that ran out of time. */
const TIMED_OUT = 124

/** Codex's sandbox makes these folders, to mount them read-only, and leaves them when a command is cut short. */
async function removeMountPoints(cwd: string): Promise<void> {
  // Only an empty folder can go this way.
  await Promise.allSettled(['.git', '.codex', '.agents', '.aws'].map((name) => rmdir(join(cwd, name))))
}

/** `keyNames` gives the variables that hold the model's key, which a command has no use for. */
function codexShell(
  { cwd, root = cwd, policy }: AgentRequest,
  { onCallEnd }: BackendContext,
  rpc: Rpc,
  { scratch, process }: AppServer,
  keyNames: () => string[],
): BorrowOptions['openShell'] {
  const folders = [root, ...addedFolders(policy, realPath(root), realPath(folderBehind(root)))]
  return async (line, timeoutMs) => {
    let isCutShort = true
    onCallEnd(async () => {
      if (isCutShort) await process.exited.then(() => Promise.all([cwd, ...folders].map(removeMountPoints)))
    })
    const hidden = [...keyNames(), 'RUST_LOG', 'LOG_FORMAT']
    const { exitCode, stdout, stderr } = await rpc.call<{ exitCode: number; stdout: string; stderr: string }>(
      'command/exec',
      {
        command: ['bash', '-c', line],
        cwd,
        timeoutMs,
        outputBytesCap: MAX_OUTPUT / 2,
        env: { ...Object.fromEntries(hidden.map((name) => [name, null])), TMPDIR: scratch },
        sandboxPolicy: {
          type: 'workspaceWrite',
          writableRoots: [...folders, scratch],
          networkAccess: policy.network,
          // Other agents' worktrees and settings are in the shared temporary folder.
          excludeSlashTmp: true,
          excludeTmpdirEnvVar: true,
        },
      },
    )
    isCutShort = exitCode === TIMED_OUT
    return { output: stdout + stderr, exitCode }
  }
}

/** One retry is enough to learn the provider's Retry-After. Cordon calls it off, and the run backs off instead. */
const FEW_RETRIES = { request_max_retries: 0, stream_max_retries: 1 }

interface Thread {
  id: string
  model: string
  /** Variables that hold the model's key, which a command has no use for. */
  keyNames: string[]
}

/** The settings that choose the provider. Codex lets nothing change the retries of its built-in ones. */
function providerSettings(config: Config, isLoggedIn: boolean, env: NodeJS.ProcessEnv): object {
  const name = config.model_provider ?? 'openai'
  const own = config.model_providers?.[name]
  if (own?.env_key && !env[own.env_key]) {
    const fix = 'Set it, and list it under "agentEnv" in Cordon\'s settings'
    throw new AgentError('auth', `Codex's provider "${name}" takes its key from ${own.env_key}. ${fix}.`)
  }
  if (own && name !== 'amazon-bedrock') return { model_providers: { [name]: FEW_RETRIES } }
  if (name !== 'openai' || (isLoggedIn && !env.CODEX_API_KEY)) return {}
  const key = ['CODEX_API_KEY', 'OPENAI_API_KEY'].find((variable) => env[variable])
  if (!key) throw new AgentError('auth', 'Codex is not logged in. Run "codex login", or set OPENAI_API_KEY.')
  const byKey = {
    name: 'OpenAI',
    base_url: config.openai_base_url || env.OPENAI_BASE_URL || 'https://api.openai.com/v1',
    env_key: key,
    env_http_headers: { 'OpenAI-Organization': 'OPENAI_ORGANIZATION', 'OpenAI-Project': 'OPENAI_PROJECT' },
    ...FEW_RETRIES,
  }
  return { model_provider: 'cordon-openai', model_providers: { 'cordon-openai': byKey } }
}

/** Opens a conversation in which Codex has no machine to act on, only the tools that Cordon lends it. */
async function startThread(
  rpc: Rpc,
  request: AgentRequest,
  lent: { env: NodeJS.ProcessEnv; instructions: string; tools: object[]; searches: boolean },
): Promise<Thread> {
  await rpc.call('initialize', {
    clientInfo: { name: 'cordon', version: '1' },
    capabilities: { experimentalApi: true },
  })
  rpc.notify('initialized')
  const [{ config }, { account }, skills] = await Promise.all([
    rpc.call<{ config: Config }>('config/read', {}),
    rpc.call<{ account: object | null }>('account/read', {}),
    rpc.call<{ data: { skills: { path: string }[] }[] }>('skills/list', {}),
  ])
  const off = { enabled: false }
  const { thread, model } = await rpc.call<{ thread: { id: string; environments?: unknown[] }; model: string }>(
    'thread/start',
    {
      model: request.model,
      ephemeral: true,
      // They tell a response's usage before its tools have answered, in time for a cap to stop the next. And only they
      // show a call of a tool that the agent lacks.
      experimentalRawEvents: true,
      environments: [],
      sandbox: 'read-only',
      approvalPolicy: 'never',
      developerInstructions: lent.instructions,
      dynamicTools: lent.tools,
      config: {
        ...providerSettings(config, account !== null, lent.env),
        web_search: lent.searches ? 'live' : 'disabled',
        mcp_servers: Object.fromEntries(Object.keys(config.mcp_servers ?? {}).map((name) => [name, off])),
        // Or `$name` in a prompt would pull in that skill's file.
        'skills.config': skills.data.flatMap((found) => found.skills.map(({ path }) => ({ path, ...off }))),
      },
    },
  )
  // The field is experimental, and the whole policy rests on it.
  if (thread.environments?.length !== 0) {
    throw new AgentError('setup', 'This version of codex keeps its own access to the machine. Install a tested one.')
  }
  const ownKeys = Object.values(config.model_providers ?? {}).flatMap((provider) => provider.env_key ?? [])
  const usual = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY']
  return { id: thread.id, model, keyNames: [...usual, ...ownKeys] }
}
