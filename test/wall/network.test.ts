import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { tempDir, writeFiles } from '../support/cli.js'
import { blocked, makeHome, PATH, wallAt } from './support.js'

async function serve(path?: string) {
  const seen: string[] = []
  const server = createServer((request, response) => response.end(`hello ${seen.push(request.url ?? '')}\n`))
  await once(path ? server.listen(path) : server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { seen, port: (server.address() as AddressInfo).port }
}

test("a named port of the machine's answers, no other does, and a command's own server works", async () => {
  const [allowed, other] = [await serve(), await serve()]
  const { run } = wallAt(tempDir(), { hosts: [`127.0.0.1:${allowed.port}`] })
  const result = await run(
    `curl -s 127.0.0.1:${allowed.port} localhost:${allowed.port} 127.0.0.1:${other.port}; curl -s --noproxy '' 127.0.0.1:${other.port}
    node -e "http.createServer((q, r) => r.end('own')).listen(${other.port}, '127.0.0.1', async () => { console.log(await (await fetch('http://127.0.0.1:${other.port}')).text()); process.exit() })"`,
  )
  expect(result.output).toMatch(/^hello 1\nhello 2\nCordon refused .*\nown\n$/)
  expect([result.hosts, other.seen]).toEqual([[`127.0.0.1:${allowed.port}`], []])
  expect(result.blocks).toEqual([
    {
      kind: 'host',
      what: `127.0.0.1:${other.port}`,
      reason: 'it is not an allowed host',
      flag: `--allow-host 127.0.0.1:${other.port}`,
    },
  ])
})

test('the proxy connects to the address that was judged, for plain requests and tunnels', async () => {
  const { port, seen } = await serve()
  const resolve = async (host: string) => (host === 'allowed.test' ? { addresses: ['127.0.0.1'] } : { reason: 'no' })
  const { run } = wallAt(tempDir(), { hostGuard: { isOpen: true, loopback: [], refusal: () => undefined, resolve } })
  const url = `http://allowed.test:${port}`
  const result = await run(
    `curl -s ${url}/plain; curl -sp ${url}/tunnel; curl -sp http://other.test:${port}/
    curl -s --request-target 'http://%zz@allowed.test:${port}/' ${url}; curl -s -H 'Trailer: x' ${url}`,
  )
  expect([seen, result.hosts, blocked(result)]).toEqual([
    ['/plain', '/tunnel'],
    [`allowed.test:${port}`],
    [`other.test:${port}`],
  ])
})

test("with no host allowed, no port or socket of the machine's answers", async () => {
  const [cwd, HOME] = [tempDir(), makeHome({ 'bin/tool': '' })]
  const abstract = `cordon-test-${process.pid}`
  const sockets = [join(cwd, 's'), join(HOME, 'bin/s'), `\0${abstract}`]
  const servers = [await serve(), ...(await Promise.all(sockets.map(serve)))]
  writeFiles(cwd, {
    'try.cjs': `for (const to of ${JSON.stringify([{ host: '127.0.0.1', port: servers[0]?.port }, ...sockets.map((path) => ({ path }))])})
      require('net').connect(to, () => { console.log('connected'); process.exit() }).on('error', ({ code }) => console.log(code))`,
  })
  const { run } = wallAt(cwd, { env: { HOME, PATH: `${HOME}/bin:${PATH}` } })
  const result = await run(
    `node try.cjs; curl -s --noproxy '' http://127.0.0.1:${servers[0]?.port} > /dev/null; exit 1`,
  )
  expect(result.output).toBe('ECONNREFUSED\n'.repeat(4))
  expect([blocked(result), result.notes]).toEqual([
    [`127.0.0.1:${servers[0]?.port}`],
    [expect.stringContaining('--allow-host')],
  ])
  expect(servers.flatMap(({ seen }) => seen)).toEqual([])
})
