// How Cordon reaches an MCP server. A local one runs unconfined, so it starts outside the project, with none of it on
// PATH, and under Cordon's supervisor, which the SDK's own stdio transport would go round. Both kinds are bounded.

import { parse } from 'node:path'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client'
import { packagePath } from '../../common/locations.js'
import { tried } from '../../common/peek.js'
import type { McpServerConfig } from '../../policy/mcp-servers.js'
import { agentEnvironment, isListed } from '../../process/environment.js'
import { startProcess } from '../../process/start.js'

const MAX_UNANSWERED_BYTES = 32 * 1024 * 1024
const FLOODED = 'sent more than 32 MiB with no answer in it'
/** How long a server has to leave by itself. */
const GRACE_MS = 250

/** The models' keys, and what would lead `npx` or a shell back into the folder where Cordon was started. */
const WITHHELD = [
  ...['ANTHROPIC_*', 'CLAUDE_CODE_*', 'OPENAI_API_KEY', 'CODEX_*', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  ...['PWD', 'OLDPWD', 'INIT_CWD', 'npm_config_local_prefix', 'npm_package_*', 'npm_lifecycle_*', 'VIRTUAL_ENV'],
]

export interface Link {
  transport: Transport
  /** Why the server is gone, once it is. */
  fault?: string
  /** Ends it and all that it started. It never rejects. */
  end(): Promise<void>
}

export function loadSdk(): Promise<typeof import('./sdk.js')> {
  return import(pathToFileURL(packagePath('dist', 'mcp-sdk.js')).href)
}

export function openLink(server: McpServerConfig, cwd: string, env: NodeJS.ProcessEnv): Link | Promise<Link> {
  return server.command ? overStdio(server, cwd, env) : overHttp(server, env)
}

/** The program starts at once, and so while the SDK loads. */
function overStdio({ command = [], env: own }: McpServerConfig, cwd: string, env: NodeJS.ProcessEnv): Link {
  const [program = '', ...args] = command
  const passed = Object.fromEntries(Object.entries(env).filter(([name]) => !isListed(name, WITHHELD)))
  const running = startProcess(program, args, {
    cwd: parse(cwd).root,
    env: agentEnvironment(cwd, ['*'], { ...passed, ...own }),
  })
  const gone = running.exited.then(({ summary }) => {
    link.fault ??= summary
  })
  let unanswered = 0
  const hear = (line: string): void => {
    const message = messageIn(line)
    // Logs and news of changes are of no use here, and a flood of them must cost little.
    if (link.fault || message?.jsonrpc !== '2.0' || !('id' in message)) return
    if (!('method' in message)) unanswered = 0
    link.transport.onmessage?.(message)
  }
  const link: Link = {
    transport: {
      async start() {
        running.stdout.on('data', (chunk: Buffer) => {
          unanswered += chunk.length
          if (unanswered <= MAX_UNANSWERED_BYTES) return
          link.fault ??= FLOODED
          void running.end()
        })
        createInterface({ input: running.stdout }).on('line', hear)
        void gone.then(() => link.transport.onclose?.())
      },
      send: async (message) => void running.stdin.write(`${JSON.stringify(message)}\n`),
      close: () => link.end(),
    },
    async end() {
      running.stdin.end()
      const impatient = setTimeout(running.end, GRACE_MS)
      await gone
      clearTimeout(impatient)
    },
  }
  return link
}

function messageIn(line: string): JSONRPCMessage | undefined {
  return line.includes('"jsonrpc"') ? tried(() => JSON.parse(line.trim())) : undefined
}

async function overHttp({ url = '', isSse, headers }: McpServerConfig, env: NodeJS.ProcessEnv): Promise<Link> {
  const [sdk, { connect }] = await Promise.all([loadSdk(), import('../../process/connection.js')])
  const connection = connect(url, env)
  const bounded = async (address: string | URL, init?: RequestInit): Promise<Response> => {
    const response = await connection.fetch(address, init)
    let size = 0
    const meter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        size += chunk.length
        if (size <= MAX_UNANSWERED_BYTES) return controller.enqueue(chunk)
        link.fault ??= 'sent more than 32 MiB in one response'
        controller.error(new Error(link.fault))
        void transport.close()
      },
    })
    return new Response(response.body?.pipeThrough(meter), response)
  }
  const options = { requestInit: { headers }, fetch: bounded }
  const transport = new (isSse ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport)(new URL(url), options)
  const link: Link = {
    transport,
    async end() {
      const impatient = setTimeout(() => void transport.close(), 4 * GRACE_MS)
      if ('terminateSession' in transport) await transport.terminateSession().catch(() => {})
      clearTimeout(impatient)
      await Promise.allSettled([transport.close(), connection.close()])
    },
  }
  return link
}
