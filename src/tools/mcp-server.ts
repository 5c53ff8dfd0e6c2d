// Cordon's tools as an MCP server, for agent programs that take tools in no other way. It has no transport of its own.

import { isObject } from '../common/json.js'
import type { Json } from '../contract/json.js'
import { MAX_OUTPUT, type ToolResult } from './tool.js'
import type { Toolbox } from './toolbox.js'

export const SERVER_NAME = 'cordon'

const KNOWN_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05']

/** Changes a tool's result for a program that would lose a part of it. */
type Adapt = (result: ToolResult) => ToolResult

/** The reply to one JSON-RPC message, or `undefined` for a notification. Never rejects. */
export async function answerMcp(
  message: unknown,
  tools: Toolbox,
  adapt: Adapt = (result) => result,
): Promise<object | undefined> {
  if (!isObject(message) || message.id === undefined || message.method === undefined) return undefined
  const result = await resultOf(message.method, isObject(message.params) ? message.params : {}, tools, adapt)
  const reply = result ? { result } : { error: { code: -32601, message: 'Method not found' } }
  return { jsonrpc: '2.0', id: message.id, ...reply }
}

async function resultOf(
  method: Json,
  params: Record<string, Json>,
  tools: Toolbox,
  adapt: Adapt,
): Promise<object | undefined> {
  switch (method) {
    case 'initialize': {
      const protocolVersion = KNOWN_VERSIONS.find((known) => known === params.protocolVersion) ?? KNOWN_VERSIONS[0]
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: SERVER_NAME, version: '1' } }
    }
    case 'ping':
      return {}
    case 'tools/list': {
      // Or Claude Code would hold tools back for a search, and move a long result to a file that no tool can read.
      const _meta = { 'anthropic/alwaysLoad': true, 'anthropic/maxResultSizeChars': 2 * MAX_OUTPUT }
      return {
        tools: tools.offered.map(({ isReadOnly, ...tool }) => ({
          ...tool,
          annotations: { readOnlyHint: isReadOnly },
          _meta,
        })),
      }
    }
    case 'tools/call': {
      const {
        text,
        isError = false,
        picture,
        document,
      } = adapt(await tools.call(String(params.name), params.arguments ?? {}))
      const shown = picture ? [{ type: 'image', data: picture.base64, mimeType: picture.mediaType }] : []
      const resource = document && { uri: 'cordon:document.pdf', mimeType: 'application/pdf', blob: document.base64 }
      return {
        content: [{ type: 'text', text }, ...shown, ...(resource ? [{ type: 'resource', resource }] : [])],
        isError,
      }
    }
    default:
      return undefined
  }
}
