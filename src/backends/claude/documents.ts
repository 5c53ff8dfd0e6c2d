// Claude Code saves a PDF in an MCP result to a file that no tool can read. But a hook may replace a result with any
// blocks, so the result has the PDF's text, and Cordon's hook then puts the document in its place.

import { isObject } from '../../common/json.js'
import type { Json } from '../../contract/json.js'
import type { ToolResult } from '../../tools/tool.js'

export class HeldDocuments {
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
