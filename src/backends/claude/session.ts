import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { jsonLines } from '../process/output.js'
import { type AgentProcess, startProcess } from '../process/start.js'
import { agentBriefing } from '../shared/briefing.js'
import { type ProviderSchema, schemaInstruction } from '../shared/strict-schema.js'
import { answerSchema } from './answer-schema.js'
import { launchArguments, launchEnvironment, launchSettings } from './launch.js'
import type { ControlRequest, Message, Result } from './messages.js'
import type { OperatorSetup } from './operator.js'
import { ToolGate } from './tool-gate.js'

export const ANSWER_TOOL = 'StructuredOutput'

const HOOK_REPLIES = {
  // Sends every use to the gate, even where managed settings put aside the `ask` rules that do the same.
  gate: { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } },
  // Or Claude Code would ask once more for a structured answer, doubling the tries.
  stop: { continue: false },
}

/** One `claude` process, which holds one conversation. */
export class Session {
  readonly id = randomUUID()
  readonly gate: ToolGate
  /** Set when the answer comes through `ANSWER_TOOL`. */
  readonly answer: ProviderSchema | undefined
  lastResult: Result | undefined
  /** Whether the model has said anything, which would be lost with this process. */
  hasProgress = false
  isOpen = true
  private readonly process: AgentProcess
  private readonly messages: AsyncGenerator<unknown, void>
  private readonly ended: Promise<void>
  private hasSpoken = false

  constructor(program: string, request: AgentRequest, operator: OperatorSetup) {
    const { schema, cwd } = request
    this.gate = new ToolGate(request, operator.folder, this.id)
    this.answer = schema && answerSchema(schema)
    // A file, because a login helper's command line is not for every user of the machine to see.
    const folder = mkdtempSync(join(tmpdir(), 'cordon-claude-'))
    const remove = (): void => rmSync(folder, { recursive: true, force: true })
    try {
      const settings = join(folder, 'settings.json')
      writeFileSync(settings, JSON.stringify(launchSettings(request, operator)))
      const args = [`--session-id=${this.id}`, ...launchArguments(request, settings)]
      this.process = startProcess(program, args, { cwd, env: launchEnvironment(request, operator) })
    } catch (error) {
      remove()
      throw error
    }
    this.ended = this.process.exited.then(() => {
      this.isOpen = false
      remove()
    })
    this.messages = jsonLines(this.process.stdout)
    const inWords = schema && !this.answer ? [schemaInstruction(schema)] : []
    this.control('initialize', {
      appendSystemPrompt: [agentBriefing(request), ...inWords].join('\n\n'),
      jsonSchema: this.answer?.schema,
      hooks: {
        PreToolUse: [{ matcher: `^(?!${ANSWER_TOOL}$)`, hookCallbackIds: ['gate'], onFailure: 'block' }],
        ...(this.answer && { Stop: [{ hookCallbackIds: ['stop'] }] }),
      },
    })
  }

  /** Without `client_composed`, `/usage` would run as a command and `@file` would read the disk. */
  say(content: string): void {
    this.send({ type: 'user', client_composed: true, message: { role: 'user', content } })
  }

  interrupt(): void {
    this.control('interrupt')
  }

  async next(): Promise<Message> {
    const { done, value } = await this.messages.next()
    if (done) {
      const { summary } = await this.process.exited
      throw new AgentError(this.hasSpoken ? 'failed' : 'setup', `claude ${summary}`)
    }
    this.hasSpoken = true
    return value as Message
  }

  async reply({ request_id, request }: ControlRequest, context: BackendContext): Promise<void> {
    const respond = (response: object): void =>
      this.send({ type: 'control_response', response: { subtype: 'success', request_id, response } })
    if (request.subtype === 'hook_callback') respond(HOOK_REPLIES[request.callback_id as keyof typeof HOOK_REPLIES])
    else if (request.subtype === 'can_use_tool') {
      const { tool_use_id: id, tool_name: name, input } = request
      const refusal = await this.gate.judge({ id, name, input }, context).catch(String)
      respond(
        refusal === undefined ? { behavior: 'allow', updatedInput: input } : { behavior: 'deny', message: refusal },
      )
    } else this.send({ type: 'control_response', response: { subtype: 'error', request_id, error: 'Not supported' } })
  }

  end(): Promise<void> {
    this.isOpen = false
    void this.process.end()
    return this.ended
  }

  private control(subtype: string, fields: object = {}): void {
    this.send({ type: 'control_request', request_id: randomUUID(), request: { subtype, ...fields } })
  }

  private send(message: object): void {
    this.process.stdin.write(`${JSON.stringify(message)}\n`)
  }
}
