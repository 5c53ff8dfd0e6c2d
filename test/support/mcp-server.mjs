// An MCP server with awkward tools. Over stdio, or with `serveOverHttp`. It adds a line to the file STARTS when it starts.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'

export const SERVER = fileURLToPath(import.meta.url)
export const LONG_NAME = `reports.v2/${'very-long-'.repeat(7)}export`

const text = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
})
const never = () => new Promise(() => {})

const AWKWARD = {
  $schema: 'http://json-schema.org/draft-04/schema#',
  type: 'object',
  definitions: {
    tree: { type: 'object', properties: { kids: { type: 'array', items: { $ref: '#/definitions/tree' } } } },
  },
  properties: {
    $filter: { type: 'string', required: true },
    pair: { type: 'array', items: [{ type: 'string' }, { type: 'number', minimum: 0, exclusiveMinimum: true }] },
    list: { type: 'array' },
    tree: { $ref: '#/definitions/tree' },
  },
  oneOf: [{ properties: { id: { type: 'integer' } }, required: ['id'] }, { properties: { id: { type: 'any' } } }],
}

const TOOLS = {
  lookup: ({ id }) => text(`TICKET-${id}`),
  close: ({ id }) => text(`CLOSED-${id}`),
  [LONG_NAME]: text,
  facts: () => text({ cwd: process.cwd(), env: process.env }),
  fail: () => ({ ...text('NO-SUCH-TICKET'), isError: true }),
  large: ({ size = 200_000 }) => text('x'.repeat(size)),
  hang: never,
  die: () => process.stderr.write(`bad token ${process.env.TICKETS_TOKEN}\n`, () => process.exit(3)) && never(),
  async flood() {
    for (;;) if (!process.stdout.write('x'.repeat(1 << 20))) await once(process.stdout, 'drain')
  },
}

async function answer({ id, method, params }) {
  const tools = Object.keys(TOOLS).map((name) => ({
    name,
    description: `Does ${name}.`,
    inputSchema: name === LONG_NAME ? AWKWARD : { type: 'object', properties: { id: { type: 'number' } } },
    annotations: { readOnlyHint: name === 'lookup' },
  }))
  const results = {
    initialize: () => ({
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'tickets', version: '1' },
      instructions: 'SERVER-WORDS',
    }),
    'tools/list': () => (params?.cursor ? { tools: tools.slice(1) } : { tools: tools.slice(0, 1), nextCursor: 'more' }),
    'tools/call': () => TOOLS[params.name](params.arguments),
  }
  return id === undefined ? undefined : JSON.stringify({ jsonrpc: '2.0', id, result: await results[method]() })
}

/** Answers only a request that has `authorization`. */
export async function serveOverHttp(authorization) {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== authorization) return response.writeHead(401).end()
    if (request.method !== 'POST') return response.writeHead(405).end()
    const reply = await answer(await json(request))
    response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json' }).end(reply)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, close: () => server.close().closeAllConnections() }
}

if (process.argv[1] === SERVER) {
  // With STUBBORN, neither it nor its child leaves when its input closes.
  const child = process.env.STUBBORN && spawn('sleep', ['600'])
  if (process.env.STARTS) appendFileSync(process.env.STARTS, `${[process.pid, child?.pid ?? []].flat().join(' ')}\n`)
  console.log('A banner, which is no JSON')
  createInterface({ input: process.stdin }).on('line', async (line) => {
    const reply = await answer(JSON.parse(line))
    if (reply) console.log(reply)
  })
}
