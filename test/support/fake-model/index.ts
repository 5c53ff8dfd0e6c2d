import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { anthropic } from './anthropic.js'
import { chat } from './chat.js'
import { gemini } from './gemini.js'
import type { Protocol } from './protocol.js'
import { responses } from './responses.js'
import { DEFAULT_TOKENS, type ModelRequest, type Reply, type Script } from './script.js'

export * from './script.js'

const PROTOCOLS: Protocol[] = [anthropic, responses, chat, gemini]

export interface FakeModel {
  /** `http://127.0.0.1:<port>`. Any path prefix, such as `/v1`, is accepted. */
  url: string
  /** Decides each reply. A test may replace it at any time. */
  script: Script
  /** Every request to the model, in order of arrival. */
  requests: ModelRequest[]
  /** Why each request that broke one of the provider's rules got a 400. The script never sees those. */
  refused: string[]
  /** Rejects with what the script threw, if it did. */
  close(): Promise<void>
}

function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}

/** A script calls Cordon's tools by their own names, and an agent CLI offers them behind a prefix. */
function withOfferedNames(reply: Exclude<Reply, string>, { tools }: ModelRequest) {
  if (!('toolCalls' in reply)) return reply
  const offered = (name: string) => tools.find((tool) => tool.replace(/^mcp_+cordon_+/, '') === name) ?? name
  return { ...reply, toolCalls: reply.toolCalls?.map((call) => ({ ...call, name: offered(call.name) })) }
}

async function send(reply: Reply, protocol: Protocol, request: ModelRequest, response: ServerResponse) {
  const answer = typeof reply === 'string' ? { text: reply } : withOfferedNames(reply, request)
  if ('hang' in answer) return
  if ('drop' in answer) return void response.destroy()
  if ('body' in answer) return sendJson(response, answer.status, answer.body, answer.headers)
  if ('error' in answer) {
    const { status, body } = protocol.failure(answer)
    return sendJson(response, answer.status ?? status, body, answer.headers)
  }
  const tokens = { ...DEFAULT_TOKENS, ...answer.usage }
  if (!request.stream) return sendJson(response, 200, protocol.whole(answer, tokens, request))
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  const frames = protocol.frames(answer, tokens, request)
  for (const [index, { event, data }] of (answer.edit?.(frames) ?? frames).entries()) {
    await answer.beforeFrame?.(index)
    const name = event ? `event: ${event}\n` : ''
    response.write(`${name}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`)
  }
  response.end()
}

async function serve(model: FakeModel, incoming: IncomingMessage, response: ServerResponse) {
  const url = incoming.url as string
  const protocol = PROTOCOLS.find((one) => one.serves(url.split('?')[0] as string))
  if (!protocol || incoming.method !== 'POST') return sendJson(response, 404, { error: { message: 'Not found' } })
  const closed = new Promise<void>((resolve) => response.once('close', resolve))
  const body = await json(incoming).catch(() => undefined)
  // A client that is killed while it sends leaves half a request.
  if (body === undefined) return sendJson(response, 400, { error: { message: 'The body is not JSON' } })
  const conversation = protocol.read(body, url)
  const textsOf = (role: string) => conversation.messages.filter((one) => one.role === role).map((one) => one.text)
  const request: ModelRequest = {
    ...conversation,
    protocol: protocol.name,
    userText: textsOf('user').join('\n'),
    toolResults: textsOf('tool'),
    turn: textsOf('assistant').length,
    url,
    headers: incoming.headers,
    body,
    closed,
  }
  model.requests.push(request)
  const broken = protocol.brokenRule(body)
  if (broken) model.refused.push(broken)
  await send(broken ? { error: 'invalid', message: broken } : await model.script(request), protocol, request, response)
}

/** A model on loopback that speaks each provider's protocol, and answers as `script` says. */
export async function startFakeModel(script: Script = () => 'ok'): Promise<FakeModel> {
  const thrown: unknown[] = []
  const server = createServer((incoming, response) => {
    serve(model, incoming, response).catch((error) => {
      thrown.push(error)
      response.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const model: FakeModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    script,
    requests: [],
    refused: [],
    async close() {
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
      if (thrown.length > 0) throw thrown[0]
    },
  }
  return model
}
