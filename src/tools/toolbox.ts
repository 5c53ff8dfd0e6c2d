import { setImmediate } from 'node:timers/promises'
import type {
  JSONSchema7,
  LanguageModelV3FunctionTool,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import * as z from 'zod'
import type { AgentRequest, BackendContext } from '../contract/backend.js'
import { messageOf } from '../contract/errors.js'
import { TOOL_NAMES, type ToolName } from '../contract/policy.js'
import { clip } from '../contract/text.js'
import { pathGuard } from '../policy/path-guard.js'
import { type ApiTool, TOOL_INPUTS } from './definitions.js'
import { edit, read, write } from './files.js'
import type { Search } from './search.js'
import type { Searcher } from './searcher.js'
import { admit, Denied, MAX_LINE } from './tool.js'

/** The tools of one try. */
export interface Toolbox {
  offered: LanguageModelV3FunctionTool[]
  /** Runs the calls in order. A refusal or a mistake is a result, which the model can act on. */
  run(calls: LanguageModelV3ToolCallPart[]): Promise<LanguageModelV3ToolResultPart[]>
}

/** Bounds what one turn can add to the host's memory. */
const MAX_CALLS_IN_TURN = 128

const DEFINITIONS = Object.entries(TOOL_INPUTS).map(([name, input]): LanguageModelV3FunctionTool => {
  const { $schema, description, ...inputSchema } = z.toJSONSchema(input, { io: 'input' })
  return { type: 'function', name, description, inputSchema: inputSchema as JSONSchema7 }
})

export function openToolbox(request: AgentRequest, context: BackendContext, searcher: Searcher): Toolbox {
  const { cwd, tools, askableTools } = request
  const { report, signal } = context
  const offered = DEFINITIONS.filter(({ name }) => [...tools, ...askableTools].includes(name as ToolName))
  const missing = tools.filter((tool) => tool === 'Bash' || tool === 'WebFetch' || tool === 'WebSearch')
  if (missing.length > 0)
    report({
      type: 'notice',
      message: 'Agents on the api back end have no shell and no web tools, whatever the policy allows.',
    })
  const guard = pathGuard(cwd, request)

  async function use(tool: ApiTool, input: unknown): Promise<string> {
    if (tool === 'Read') return read(TOOL_INPUTS.Read.parse(input), guard)
    if (tool === 'Edit') return edit(TOOL_INPUTS.Edit.parse(input), guard)
    if (tool === 'Write') return write(TOOL_INPUTS.Write.parse(input), guard)
    const found = await searcher.run({ cwd, tool, input: TOOL_INPUTS[tool].parse(input) } as Search, signal)
    if (found.status === 'ok') return found.text
    throw found.status === 'denied' ? new Denied(found.text) : new Error(found.text)
  }

  async function answer({ toolCallId: id, toolName, input }: LanguageModelV3ToolCallPart): Promise<string> {
    const detail = detailOf(input)
    try {
      if (!offered.some(({ name }) => name === toolName)) {
        const message = `You have no tool named ${toolName}. You have: ${offered.map(({ name }) => name).join(', ') || 'none'}.`
        const pastPolicy = TOOL_NAMES.includes(toolName as ToolName) && !tools.includes(toolName as ToolName)
        throw pastPolicy ? new Denied(message) : new Error(message)
      }
      const tool = toolName as ApiTool
      if (!tools.includes(tool)) {
        // Nobody is asked about a path that no answer could open.
        if (tool === 'Edit' || tool === 'Write') admit(guard, detail, 'write')
        if (!(await context.askPermission({ tool, detail }))) throw new Error('The operator did not allow this.')
      }
      signal.throwIfAborted()
      report({ type: 'tool-start', id, tool, detail })
      return await use(tool, input).finally(() => report({ type: 'tool-end', id }))
    } catch (error) {
      if (error instanceof Denied) report({ type: 'denied', tool: toolName, detail })
      throw error
    }
  }

  async function run(calls: LanguageModelV3ToolCallPart[]): Promise<LanguageModelV3ToolResultPart[]> {
    const results: LanguageModelV3ToolResultPart[] = []
    for (const call of calls) {
      // File tools are synchronous, and the host must breathe between them.
      await setImmediate(undefined, { signal })
      const output =
        results.length < MAX_CALLS_IN_TURN
          ? await answer(call).then((value) => ({ type: 'text', value }) as const, toldToModel)
          : toldToModel(`Only ${MAX_CALLS_IN_TURN} tool calls run in one turn.`)
      results.push({ type: 'tool-result', toolCallId: call.toolCallId, toolName: call.toolName, output })
    }
    return results
  }

  return { offered, run }
}

function toldToModel(error: unknown): { type: 'error-text'; value: string } {
  return {
    type: 'error-text',
    value: clip(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error), MAX_LINE),
  }
}

function detailOf(input: unknown): string {
  const { file_path, command, url, pattern, path } = Object(input) as Record<string, unknown>
  const parts = file_path === undefined ? [command, url, pattern, path] : [file_path]
  return parts.filter((part) => typeof part === 'string').join(' in ')
}
