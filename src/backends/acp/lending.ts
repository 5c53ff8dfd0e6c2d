// Serves Cordon's tools to an ACP agent, which takes tools only from MCP servers. The server is on loopback, where any
// local process can call, so each session has a secret of its own, and it works only while a turn of that session runs.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setImmediate } from 'node:timers/promises'
import type { McpServer } from '@agentclientprotocol/sdk/unstable'
import { answerMcp, SERVER_NAME } from '../../tools/mcp-server.js'
import type { Toolbox } from '../../tools/toolbox.js'

/** For an agent that reaches MCP servers only over standard input and output. */
const BRIDGE = `
const { CORDON_TOOLS_URL: url, CORDON_TOOLS_SECRET: authorization } = process.env
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) =>
  require('node:http').request(url, { method: 'POST', headers: { authorization } }, async (reply) => {
    const text = await require('node:stream/consumers').text(reply)
    if (text) console.log(text)
  }).end(line))`

/** One session's way to its tools. */
export interface Loan {
  /** The tools of the try that is running. Without them, every call is refused. */
  tools?: Toolbox
  /** Called before the agent gets a reply, on which it may ask its model again. */
  onReply?(): void
  server(takesHttp: boolean): McpServer
  end(): void
}

interface Lender {
  lend(): Promise<Loan>
  close(): Promise<void>
}

/** The server starts with the first loan, and never keeps the host alive. */
export function openLender(): Lender {
  const loans = new Map<string, Loan>()
  let started: Promise<Server> | undefined

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const loan = loans.get(request.headers.authorization ?? '')
    // The agent has told of this call on its standard output, and that news may end the turn. So it is read first.
    await setImmediate().then(setImmediate)
    const tools = loan?.tools
    if (request.method !== 'POST') return void response.writeHead(405).end()
    if (!tools) return void response.writeHead(403, { connection: 'close' }).end()
    const answering = answerMcp(await json(request), tools)
    // A client may give up on a reply that sends nothing for minutes. JSON may begin with white space.
    const begin = (): unknown => response.headersSent || response.writeHead(200, { 'content-type': 'application/json' })
    const patience = setInterval(() => begin() && response.write(' '), 30_000)
    const reply = await answering.finally(() => clearInterval(patience))
    if (reply) loan.onReply?.()
    if (reply) begin()
    else response.writeHead(202)
    response.end(reply && JSON.stringify(reply))
  }

  async function start(): Promise<Server> {
    const server = createServer((request, response) => respond(request, response).catch(() => response.destroy()))
    server.on('connection', (socket) => socket.unref())
    await once(server.listen(0, '127.0.0.1'), 'listening')
    return server.unref()
  }

  return {
    async lend() {
      started ??= start()
      const server = await started.catch((error) => {
        started = undefined
        throw error
      })
      const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`
      const secret = `Bearer ${randomBytes(32).toString('base64url')}`
      const env = Object.entries({ CORDON_TOOLS_URL: url, CORDON_TOOLS_SECRET: secret }).map(([name, value]) => ({
        name,
        value,
      }))
      const loan: Loan = {
        server: (takesHttp) =>
          takesHttp
            ? { type: 'http', name: SERVER_NAME, url, headers: [{ name: 'Authorization', value: secret }] }
            : { name: SERVER_NAME, command: process.execPath, args: ['-e', BRIDGE], env },
        end: () => void loans.delete(secret),
      }
      loans.set(secret, loan)
      return loan
    },
    async close() {
      const server = await started?.catch(() => undefined)
      started = undefined
      server?.close().closeAllConnections()
    },
  }
}
