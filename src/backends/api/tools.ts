// Cordon's tools, in the AI SDK's words.
import { setImmediate } from 'node:timers/promises'
import type {
  JSONSchema7,
  LanguageModelV3FunctionTool,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import type { Toolbox } from '../../tools/toolbox.js'
import { limitTurn, outputOf } from './attachments.js'

/** Bounds what one turn can add to the host's memory. */
const MAX_CALLS_IN_TURN = 128

export function functionTools({ offered }: Toolbox): LanguageModelV3FunctionTool[] {
  return offered.map(({ name, description, inputSchema }) => ({
    type: 'function',
    name,
    description,
    inputSchema: inputSchema as JSONSchema7,
  }))
}

/** Runs one turn's calls in order. */
export async function runCalls(
  tools: Toolbox,
  calls: LanguageModelV3ToolCallPart[],
  signal: AbortSignal,
): Promise<LanguageModelV3ToolResultPart[]> {
  const results: LanguageModelV3ToolResultPart[] = []
  for (const { toolCallId, toolName, input } of calls) {
    // File tools are synchronous, and the host must breathe between them.
    await setImmediate(undefined, { signal })
    const result =
      results.length < MAX_CALLS_IN_TURN
        ? await tools.call(toolName, input)
        : { text: `Only ${MAX_CALLS_IN_TURN} tool calls run in one turn.`, isError: true }
    results.push({ type: 'tool-result', toolCallId, toolName, output: outputOf(result) })
    limitTurn(results)
  }
  signal.throwIfAborted()
  return results
}
