import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isObject } from '../../common/json.js'
import type { AgentReply, AgentRequest, BackendContext } from '../../contract/backend.js'
import type { Json } from '../../contract/json.js'
import { withPrivateFolder } from '../../process/scratch.js'
import { type AgentProcess, startProcess } from '../../process/start.js'
import { answerMcp, SERVER_NAME } from '../../tools/mcp-server.js'
import type { ToolResult } from '../../tools/tool.js'
import { borrowTools, detailOf, type Toolbox } from '../../tools/toolbox.js'
import type { ProgramConversation } from '../shared/conversations.js'
import { agentBriefing } from '../shared/lending.js'
import type { CliOptions } from '../shared/program.js'
import { type JsonChannel, jsonChannel } from '../shared/program.js'
import { type ProviderSchema, schemaInstruction } from '../shared/strict-schema.js'
import { launchArguments, launchEnvironment, launchSettings, OWN_TOOL } from './launch.js'
import type { ControlRequest, Message, Result } from './messages.js'
import { LENT_PREFIX, type OperatorSetup } from './operator.js'
import { answerSchema, ClaudeTurn } from './turn.js'
import { StreamedUsage, usageBetween } from './usage.js'

const HOOK_REPLIES: Record<string, object> = {
  // Has it ask about each search, even where managed settings put aside the `ask` rule that does the same.
  ask: { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } },
  // Or Claude Code would ask once more for a structured answer, doubling the tries.
  stop: { continue: false },
  turn: {},
}

/** Claude Code moves a longer text from a hook to a file, which no tool can read. */
const LONGEST_REMINDER = 10_000

/** Claude Code's summary retells the task in the model's words, so the script's own follow it. */
function reminder(prompt: string, message: string): object {
  const additionalContext = ['Your task, word for word:', ...new Set([prompt, message])].join('\n\n')
  if (additionalContext.length > LONGEST_REMINDER) return {}
  return { hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext } }
}

/** One `claude` process, and Cordon's side of its protocol. */
export class ClaudeSession implements ProgramConversation {
  readonly process: AgentProcess
  isReady = false
  hasProgress = false
  private readonly channel: JsonChannel<Message>
  private readonly documents = new HeldDocuments()
  private isFirstTurn = true
  /** Set when the answer comes through `ANSWER_TOOL`. */
  private readonly answer: ProviderSchema | undefined
  private lastTotals: Result | undefined
  private turn: ClaudeTurn | undefined
  /** What the agent has yet to answer. */
  private message = ''

  constructor(
    program: string,
    private readonly request: AgentRequest,
    private readonly operator: OperatorSetup,
    private tools: Toolbox,
    private readonly prices: CliOptions['prices'],
  ) {
    const { schema, root: cwd = request.cwd } = request
    this.answer = schema && answerSchema(schema)
    this.process = withPrivateFolder((folder) => {
      // A file, because a login helper's command line is not for every user of the machine to see.
      const settings = join(folder, 'settings.json')
      writeFileSync(settings, JSON.stringify(launchSettings(operator)))
      // Or each call would leave its temporary files behind.
      const env = { ...launchEnvironment(request, operator), CLAUDE_CODE_TMPDIR: folder }
      return startProcess(program, launchArguments(request, tools, settings), { cwd, env, privateFolder: folder })
    })
    this.channel = jsonChannel('claude', this.process)
    const inWords = schema && !this.answer ? [schemaInstruction(schema)] : []
    this.control('initialize', {
      appendSystemPrompt: [agentBriefing(request, tools), ...inWords].join('\n\n'),
      jsonSchema: this.answer?.schema,
      sdkMcpServers: tools.offered.length > 0 ? [SERVER_NAME] : undefined,
      // Prompts say "use Bash", and a model may call it by that name.
      toolAliases: Object.fromEntries(tools.offered.map(({ name }) => [name, LENT_PREFIX + name])),
      hooks: {
        PreToolUse: [{ matcher: OWN_TOOL, hookCallbackIds: ['ask'], onFailure: 'block' }],
        // The one moment between two turns at which Claude Code waits for an answer.
        PostToolBatch: [{ hookCallbackIds: ['turn'] }],
        PostToolUse: [{ matcher: `${LENT_PREFIX}Read`, hookCallbackIds: ['read'] }],
        SessionStart: [{ matcher: 'compact', hookCallbackIds: ['compacted'] }],
        ...(this.answer && { Stop: [{ hookCallbackIds: ['stop'] }] }),
      },
    })
  }

  get isQuiet(): boolean {
    return this.turn?.isQuiet ?? false
  }

  async take(content: string, context: BackendContext): Promise<AgentReply> {
    // Tools report to their own try.
    if (!this.isFirstTurn) this.tools = await borrowTools(this.request, context, this.operator.tools)
    this.isFirstTurn = false
    this.message = content
    // Without `client_composed`, `/usage` would run as a command and `@file` would read the disk.
    this.channel.send({ type: 'user', client_composed: true, message: { role: 'user', content } })
    const streamed = new StreamedUsage(this.request, context, this.prices)
    const turn = new ClaudeTurn(context, this.tools, streamed, () => this.control('interrupt'))
    this.turn = turn
    for (;;) {
      const message = await this.channel.next()
      this.isReady ||= message.type === 'system' && message.subtype === 'status'
      if (message.type === 'result') return this.conclude(turn, message)
      // Not awaited: other tools go on while one waits for a person.
      if (message.type === 'control_request') void this.reply(message, context)
      else await turn.follow(message)
    }
  }

  private conclude(turn: ClaudeTurn, result: Result): AgentReply {
    const usage = usageBetween(this.lastTotals, result)
    if (usage) this.lastTotals = result
    this.hasProgress ||= turn.wasAnswered
    const reply = turn.conclude(result, usage, this.request.schema !== undefined)
    return { ...reply, text: this.answer?.restore(reply.text) ?? reply.text }
  }

  private async reply({ request_id, request }: ControlRequest, context: BackendContext): Promise<void> {
    const respond = (fields: object): void =>
      this.channel.send({ type: 'control_response', response: { subtype: 'success', request_id, ...fields } })
    if (request.subtype === 'hook_callback') {
      if (request.callback_id === 'read') return respond({ response: this.documents.release(request.tool_use_id) })
      if (request.callback_id === 'compacted') return respond({ response: reminder(this.request.prompt, this.message) })
      const isOver = request.callback_id === 'turn' && !this.turn?.mayGoOn()
      return respond({ response: HOOK_REPLIES[isOver ? 'stop' : request.callback_id] })
    }
    if (request.subtype === 'mcp_message') {
      const reply = await answerMcp(request.message, this.tools, (result) =>
        this.documents.hold(request.message, result),
      )
      return respond({ response: { mcp_response: reply ?? { jsonrpc: '2.0', id: 0, result: {} } } })
    }
    if (request.subtype !== 'can_use_tool') return respond({ subtype: 'error', error: 'Not supported' })
    const { tool_use_id: id, tool_name: name, input } = request
    // Cordon's own tools judge each use when it comes.
    let message: string | undefined
    if (name === OWN_TOOL) {
      message = await this.tools.permit(name, detailOf(input), input)
      if (message === undefined) context.report({ type: 'tool-start', id, tool: name, detail: detailOf(input) })
    } else if (!name.startsWith(LENT_PREFIX)) message = this.tools.refuseUnoffered(name, input)
    respond({
      response: message === undefined ? { behavior: 'allow', updatedInput: input } : { behavior: 'deny', message },
    })
  }

  private control(subtype: string, fields: object = {}): void {
    this.channel.send({ type: 'control_request', request_id: randomUUID(), request: { subtype, ...fields } })
  }
}

// Claude Code saves a PDF in an MCP result to a file that no tool can read. But a hook may replace a result with any
// blocks, so the result has the PDF's text, and Cordon's hook then puts the document in its place.

class HeldDocuments {
  /** By the id of the tool's use. */
  private readonly blocks = new Map<string, object[]>()

  /** What to answer an MCP request with, in place of `result`. */
  hold(request: Json, { document, ...result }: ToolResult): ToolResult {
    if (!document) return result
    const id = isObject(request) && Object(request.params)._meta?.['claudecode/toolUseId']
    const source = { type: 'base64', media_type: 'application/pdf', data: document.base64 }
    if (id)
      this.blocks.set(id, [
        { type: 'text', text: result.text },
        { type: 'document', source },
      ])
    return { ...result, text: `${result.text}\n${document.text}` }
  }

  /** The reply of the hook that follows a use. */
  release(id = ''): object {
    const updatedMCPToolOutput = this.blocks.get(id)
    this.blocks.delete(id)
    return updatedMCPToolOutput ? { hookSpecificOutput: { hookEventName: 'PostToolUse', updatedMCPToolOutput } } : {}
  }
}
