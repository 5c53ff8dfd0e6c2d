// A command's way to the allowed hosts. Its network has only a loopback. Before it starts, a helper opens listening
// sockets there, hands them to the host and exits, so the host answers them itself and nothing inside needs trusting.
import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { Agent } from 'node:http'
import { type AddressInfo, connect, createServer, isIP, type LookupFunction, type Server, type Socket } from 'node:net'
import { printableLine } from '../common/text.js'
import type { HostGuard } from '../policy/hosts.js'
import type { Launch } from './launch.js'
import type { Block } from './types.js'

const MAX_CONNECTIONS = 256
const MAX_RECORDED = 1000
/** Away from the ports that tests and servers choose, and from those that the kernel gives out. */
const PROXY_PORT = 61_080

const NOT_ALL_OPEN =
  'Not every allowed host could be reached: a port below 1024 cannot be forwarded, and the proxy needs Node.js to start inside the wall.'

// A place that cannot be opened, such as a port below 1024, is passed over.
const helperSource = (places: { address: string; port: number }[]): string => `
(async () => {
  for (const [at, { address, port }] of ${JSON.stringify(places)}.entries()) {
    const server = require('net').createServer()
    await new Promise((next) => server.on('error', next).listen(port, address, () => process.send(at, server, next)))
  }
  process.on('message', () => process.exit())
  process.send('done')
})()`

interface Network {
  helper: NonNullable<Launch['helper']>
  env: Record<string, string>
  /** In place of the helper, where a command shares the machine's loopback. */
  listenHere(): Promise<{ port: number; env: Record<string, string> }>
  reached: Set<string>
  /** Whether a name that is allowed could not be looked up. */
  lookupFailed(): boolean
  blocks: Map<string, Block>
  notes(): string[]
  close(): void
}

const nameOf = (host: string, port: number): string =>
  printableLine(`${isIP(host) === 6 ? `[${host}]` : host}:${port}`, 300)

/** Answers for a name with the addresses that were judged, so that it is not looked up a second time. */
const lookUpAs =
  (addresses: string[]): LookupFunction =>
  (_name, { all }, answer) => {
    const found = addresses.map((address) => ({ address, family: isIP(address) }))
    process.nextTick(() => (all ? answer(null, found) : answer(null, found[0]?.address ?? '', found[0]?.family)))
  }

function proxyVariables(port: number): Record<string, string> {
  const url = `http://127.0.0.1:${port}`
  const variables = { http_proxy: url, https_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' }
  const upper = Object.entries(variables).map(([name, value]) => [name.toUpperCase(), value])
  return { ...variables, ...Object.fromEntries(upper), NODE_USE_ENV_PROXY: '1' }
}

export async function openNetwork(hosts: HostGuard): Promise<Network> {
  const { Server: ProxyServer, RequestError } = await import('proxy-chain')
  const reached = new Set<string>()
  const blocks = new Map<string, Block>()
  const servers: Server[] = []
  const sockets = new Set<Socket>()
  const httpAgent = new Agent()
  let isClosed = false
  let lookupFailed = false

  async function addressesOf(host: string, port: number): Promise<string[]> {
    const what = nameOf(host, port)
    const verdict = await hosts.resolve(host, port).catch(() => undefined)
    lookupFailed ||= !verdict
    if (!verdict || isClosed) throw new RequestError(`${what} could not be found.\n`, 502)
    if ('addresses' in verdict) {
      if (reached.size < MAX_RECORDED) reached.add(what)
      return verdict.addresses
    }
    if (blocks.size < MAX_RECORDED) blocks.set(what, { kind: 'host', what, ...verdict })
    throw new RequestError(`Cordon refused ${what}: ${verdict.reason}.\n`, 403)
  }

  const proxy = new ProxyServer({
    authRealm: 'Cordon',
    async prepareRequestFunction({ hostname, port, request }) {
      // Node.js throws on some of these as the proxy passes them on, where nothing would catch it.
      if (!port || /^http:\/*[^/?#]*@/i.test(request.url ?? '') || request.headers.trailer !== undefined)
        throw new RequestError('The proxy does not take this request.\n', 400)
      const addresses = await addressesOf(hostname.replace(/^\[|\]$/g, ''), port)
      return { dnsLookup: lookUpAs(addresses) as never, httpAgent }
    },
  })

  function track(socket: Socket): Socket {
    sockets.add(socket)
    return socket.on('error', () => socket.destroy()).once('close', () => sockets.delete(socket))
  }

  async function forward(inside: Socket, host: string, port: number): Promise<void> {
    inside.allowHalfOpen = true
    const lookup = lookUpAs(await addressesOf(host, port))
    const outside = track(connect({ host, port, lookup, allowHalfOpen: true }))
    outside.once('error', () => inside.destroy())
    inside.once('close', () => outside.destroySoon())
    inside.pipe(outside).pipe(inside)
  }

  let port = PROXY_PORT
  while (hosts.loopback.some((place) => place.port === port)) port++
  const places = [{ address: '127.0.0.1', port }, ...hosts.loopback]

  function accept(server: Server, place?: { address: string; port: number }): void {
    servers.push(server.on('error', () => {}))
    server.on('connection', (socket) => {
      if (sockets.size >= MAX_CONNECTIONS) socket.destroy()
      else if (place) forward(track(socket), place.address, place.port).catch(() => socket.destroy())
      else proxy.server.emit('connection', track(socket))
    })
  }

  function attach(child: ChildProcess): void {
    child.on('message', (at, server: Server | undefined) => {
      if (server) accept(server, hosts.loopback[(at as number) - 1])
      else child.send('exit', () => {})
    })
  }

  return {
    helper: { node: process.execPath, source: helperSource(places), attach },
    env: proxyVariables(port),
    async listenHere() {
      const server = createServer().listen(0, '127.0.0.1')
      accept(server)
      await once(server, 'listening')
      const { port } = server.address() as AddressInfo
      return { port, env: proxyVariables(port) }
    },
    reached,
    lookupFailed: () => lookupFailed,
    blocks,
    notes: () => (hosts.isOpen && servers.length < places.length ? [NOT_ALL_OPEN] : []),
    close() {
      isClosed = true
      for (const server of servers) server.close()
      for (const socket of sockets) socket.destroy()
      httpAgent.destroy()
    },
  }
}
