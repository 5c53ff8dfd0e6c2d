// Cordon as the client of one MCP server, for all of a run's agents.
import type { CallToolResult, Client, Tool } from '@modelcontextprotocol/client'
import { unlessAborted } from '../../common/abort.js'
import { messageOf, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { describeServer, type McpServerConfig } from '../../policy/mcp-servers.js'
import { type Hiders, hidersFor } from './secrets.js'
import { type Link, loadSdk, openLink } from './transports.js'

const START_MS = 30_000
const USE_MS = 300_000
/** With no answer in between. */
const MOST_RESTARTS = 3

/** A limit of Claude Code's, in milliseconds. */
const limit = (text: string | undefined): number | undefined => (Number(text) > 0 ? Number(text) : undefined)
const timer = (ms: number): number => Math.min(Math.ceil(ms), 2 ** 31 - 1)

export class McpClient {
  /** As the server listed them at its first start, so that all agents are offered the same. */
  tools: Tool[] = []
  instructions: string | undefined
  readonly hide: Hiders
  private session: Promise<{ client: Client; link: Link }> | undefined
  private readonly links = new Set<Link | Promise<Link>>()
  private readonly closed = new AbortController()
  private losses = 0

  constructor(
    readonly config: McpServerConfig,
    private readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.hide = hidersFor(config, env)
  }

  /** Rejects with `mcp-unavailable`. */
  async start(): Promise<void> {
    await this.connect(async (client, options) => {
      this.tools = client.getServerCapabilities()?.tools ? (await client.listTools(undefined, options)).tools : []
      this.instructions = client.getInstructions()
    })
  }

  /** Rejects with `mcp-unavailable` when the server is gone for good. Any other rejection is about this use alone. */
  async use(
    name: string,
    input: object,
    signal: AbortSignal,
    notice: (message: string) => void,
  ): Promise<CallToolResult> {
    let session = this.session ?? this.restart()
    // It may have ended between two uses.
    if ((await session).link.fault !== undefined) {
      this.lose(session, (await session).link, notice)
      session = this.session ?? this.restart()
    }
    const { client, link } = await session
    const timeout = timer(this.config.timeoutMs ?? limit(this.env.MCP_TOOL_TIMEOUT) ?? USE_MS)
    try {
      // Not `callTool`, which would compile the server's output schema into code in this process.
      const params = { name, arguments: input as Record<string, unknown> }
      const result = await client.request({ method: 'tools/call', params }, { signal, timeout })
      this.losses = 0
      return result as CallToolResult
    } catch (error) {
      signal.throwIfAborted()
      const { code, status } = Object(error)
      if (code === 'REQUEST_TIMEOUT') {
        const message = `The ${describeServer(this.config)} did not answer ${name} within ${timeout / 1000} s.`
        notice(`${message} MCP_TOOL_TIMEOUT sets that limit.`)
        throw new Error(message)
      }
      // The protocol's own errors have numbers. Over HTTP, these statuses mean that the session or the login is over.
      const isLost = error instanceof TypeError || code === 'CONNECTION_CLOSED' || [400, 401, 404].includes(status)
      if (!isLost && link.fault === undefined) throw new Error(this.hide.inResult(messageOf(error)))
      link.fault ??= `failed: ${causeOf(error)}`
      this.lose(session, link, notice)
      throw new Error(`The MCP server ${this.words(link.fault)}. Whether it had done the work is not known.`)
    }
  }

  async close(): Promise<void> {
    this.closed.abort()
    await Promise.allSettled([...this.links].map(async (link) => (await link).end()))
  }

  private lose(session: McpClient['session'], link: Link, notice: (message: string) => void): void {
    if (this.session !== session) return
    this.session = undefined
    this.losses++
    void link.end()
    notice(`The ${describeServer(this.config)} ${this.words(link.fault as string)}. Its next use starts it again.`)
  }

  private restart(): NonNullable<McpClient['session']> {
    if (this.losses <= MOST_RESTARTS) return this.connect()
    // A worker goes on to serve the resume.
    this.losses = 0
    const why = `was lost ${MOST_RESTARTS + 1} times in a row`
    throw cordonError('mcp-unavailable', `The ${describeServer(this.config)} ${why}.`)
  }

  private connect(
    learn?: (client: Client, options: { signal: AbortSignal; timeout: number }) => Promise<void>,
  ): NonNullable<McpClient['session']> {
    const timeout = timer(limit(this.env.MCP_TIMEOUT) ?? START_MS)
    let link: Link | undefined
    let late: AbortSignal | undefined
    const open = async (): Promise<{ client: Client; link: Link }> => {
      this.closed.signal.throwIfAborted()
      const opening = openLink(this.config, this.cwd, this.env)
      this.links.add(opening)
      link = await opening
      const { Client } = await loadSdk()
      const client = new Client({ name: 'cordon', version: '1' })
      late = AbortSignal.timeout(timeout)
      const options = { signal: AbortSignal.any([late, this.closed.signal]), timeout }
      const { transport } = link
      // An SSE transport that waits for its first event heeds no signal.
      await unlessAborted(options.signal, () => client.connect(transport, options).then(() => learn?.(client, options)))
      options.signal.throwIfAborted()
      return { client, link }
    }
    this.session = open().catch(async (error: unknown) => {
      const isLate = late?.aborted || Object(error).code === 'REQUEST_TIMEOUT'
      const why = isLate
        ? `did not answer within ${timeout / 1000} s. MCP_TIMEOUT sets that limit`
        : this.words(link?.fault ?? `failed: ${causeOf(error)}`)
      await link?.end()
      this.session = undefined
      throw cordonError('mcp-unavailable', `The ${describeServer(this.config)} cannot start: it ${why}.`)
    })
    return this.session
  }

  private words(fault: string): string {
    return printableLine(this.hide.inFault(fault), 1000).replace(/\.$/, '')
  }
}

function causeOf(error: unknown): string {
  const { cause, status, name } = Object(error)
  if (status === 401 || name === 'UnauthorizedError')
    return 'it wants a login. Cordon does not use Claude Code\'s, so put a token in the server\'s "headers"'
  return [status && `status ${status}`, messageOf(error), cause && messageOf(cause)].filter(Boolean).join(': ')
}
