// WebFetch. Each redirect is a new use that the policy judges, and a connection goes only to an address that it has seen.
import { isIP, type LookupFunction } from 'node:net'
import * as z from 'zod'
import { count, messageOf } from '../common/text.js'
import { addressOf, type Leave } from '../policy/decide.js'
import { isBinary } from './disk.js'
import { inThread } from './threads.js'
import { Denied, defineTool, type Job, MAX_OUTPUT } from './tool.js'

const MOST_REDIRECTS = 10
const MOST_BYTES = 10 * 1024 * 1024
const TIME_LIMIT_MS = 60_000

type Reply = { location: string } | { status: number; type: string; bytes: Buffer }

export const WebFetch = defineTool({
  input: z.object({
    url: z.string().min(1).max(8000),
    prompt: z.string().nullish().describe('What you want from the page. You get its text all the same.'),
    offset: z.int().min(0).nullish().describe('The first character to show, for a long page.'),
  }),
  describe: ({ request: { policy } }) =>
    `Fetches a web page as Markdown.${!policy.network && policy.hosts ? ` Only from: ${policy.hosts.join(', ')}.` : ''}`,
  target: ({ url }) => url,
  async run(input, job) {
    let { url } = input
    let reply = await get(url, job.leave, job)
    for (let redirects = 0; 'location' in reply; redirects++) {
      if (redirects === MOST_REDIRECTS) throw new Error(`It redirects more than ${MOST_REDIRECTS} times.`)
      url = new URL(reply.location, url).href
      reply = await get(url, await job.admit({ ...input, url }), job)
    }
    if (isBinary(reply.bytes)) throw new Error(`It is not text, but ${reply.type || 'binary'}.`)
    const raw = new TextDecoder().decode(reply.bytes)
    const page = /html/i.test(reply.type) ? await inThread({ task: 'markdown', html: raw }, job.context.signal) : raw
    const [from, to] = [input.offset ?? 0, (input.offset ?? 0) + MAX_OUTPUT]
    const parts = [
      reply.status >= 400 && `The server answered with status ${reply.status}.`,
      url !== input.url && `Redirected to ${url}`,
      Buffer.from(page.slice(from, to)).toString(),
      page.length > to && `The page has ${count(page.length, 'character')}. Go on from offset ${to}.`,
    ]
    return { text: parts.filter(Boolean).join('\n\n') || 'The page is empty.', isError: reply.status >= 400 }
  },
})

async function get(url: string, { hosts }: Leave, job: Job): Promise<Reply> {
  const [host, port] = addressOf(url) as [string, number]
  // Behind the operator's proxy a name may not resolve here. A direct connection then fails in `lookup`.
  const found = await (hosts ?? job.reach.hosts).resolve(host, port).catch((error: Error) => error)
  if (!(found instanceof Error) && 'reason' in found) {
    job.blocked('WebFetch', url, found)
    throw new Denied(`You may not fetch ${url}: ${found.reason}.`)
  }
  const lookup: LookupFunction = (_, __, done) => {
    if (found instanceof Error) done(found, [])
    else
      done(
        null,
        found.addresses.map((address) => ({ address, family: isIP(address) })),
      )
  }
  // By its bare name, Bun gives a stand-in that ignores the dispatcher, and would look the name up again.
  const { EnvHttpProxyAgent, fetch } = await import('undici/index.js')
  const env = job.options.env ?? process.env
  const variable = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? ''
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: variable('http_proxy'),
    httpsProxy: variable('https_proxy'),
    noProxy: `${variable('no_proxy')},localhost,127.0.0.1,[::1]`,
    connect: { lookup, autoSelectFamily: true },
  })
  try {
    const signal = AbortSignal.any([job.context.signal, AbortSignal.timeout(TIME_LIMIT_MS)])
    const headers = { accept: 'text/markdown, text/html, text/*;q=0.9, */*;q=0.8', 'user-agent': 'Cordon' }
    const response = await fetch(url, { dispatcher, signal, headers, redirect: 'manual' })
    job.effects.hosts = [...new Set([...(job.effects.hosts ?? []), `${host}:${port}`])]
    const location = response.headers.get('location')
    if (location !== null && response.status >= 300 && response.status < 400) return { location }
    const chunks: Uint8Array[] = []
    let size = 0
    for await (const chunk of response.body ?? []) {
      size += chunk.length
      if (size > MOST_BYTES) throw new Error(`It is larger than ${count(MOST_BYTES, 'byte')}.`)
      chunks.push(chunk)
    }
    return { status: response.status, type: response.headers.get('content-type') ?? '', bytes: Buffer.concat(chunks) }
  } catch (error) {
    throw new Error(`${url} could not be fetched: ${messageOf((error as Error).cause ?? error)}`)
  } finally {
    await dispatcher.destroy()
  }
}
