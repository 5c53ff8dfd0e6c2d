import { createInterface } from 'node:readline'
import { vi } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
import type { CliWorld } from '../../support/cli.js'
import { expectToFit } from '../../support/schemas.js'

export const PYTHON_ADAPTER: [string, string] = ['python3', packagePath('fixtures/conformance/adapters/python-host.py')]

/** `cordon … --events --json`, with the test as its host. */
export function startHost(world: CliWorld, args: string[]) {
  const { child, done } = world.start([...args, '--yes', '--events', '--json'])
  const lines = []
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(JSON.parse(line)))
  const find = (wanted) => vi.waitUntil(() => lines.find(wanted), { timeout: 100_000, interval: 10 })
  const see = (type, fields = {}) =>
    find((line) => Object.entries({ type, ...fields }).every(([key, value]) => line[key] === value))
  const sent = []
  const write = (line) => child.stdin.write(`${typeof line === 'string' ? line : JSON.stringify(line)}\n`)
  const send = (message) => write(sent[sent.push(message) - 1])
  let lastId = 0
  return {
    child,
    lines,
    see,
    send,
    /** For a line that need not fit the schema. */
    write,
    job: (prompt, number = 1) =>
      find(
        ({ type, request }) => type === 'agent-request' && request.prompt.startsWith(prompt) && request.try === number,
      ),
    reply: ({ tryId }, fields) => send({ type: 'agent-reply', tryId, ...fields }),
    ask({ tryId }, type, fields = {}) {
      const id = ++lastId
      send({ type, tryId, id, ...fields })
      return see(type === 'tool-call' ? 'tool-result' : 'authorization', { tryId, id })
    },
    async end() {
      const { status, stderr } = await done
      const outcome = lines.pop()
      expectToFit('event', lines)
      if (sent.length > 0) expectToFit('control', sent)
      return { status, stderr, outcome }
    },
  }
}
