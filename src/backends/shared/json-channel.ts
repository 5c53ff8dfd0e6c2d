import { AgentError } from '../../contract/errors.js'
import { jsonLines } from '../../process/output.js'
import type { AgentProcess } from '../../process/start.js'

/** Lines of JSON to and from a program. */
export interface JsonChannel<Incoming> {
  send(message: object): void
  /** Rejects when the program has ended. One that ends before its first message is badly set up; a later end may pass. */
  next(): Promise<Incoming>
}

export function jsonChannel<Incoming>(name: string, process: AgentProcess): JsonChannel<Incoming> {
  const messages = jsonLines(process.stdout)
  let hasSpoken = false
  return {
    send: (message) => void process.stdin.write(`${JSON.stringify(message)}\n`),
    async next() {
      const { done, value } = await messages.next()
      if (done) throw new AgentError(hasSpoken ? 'server-error' : 'setup', `${name} ${(await process.end()).summary}`)
      hasSpoken = true
      return value as Incoming
    },
  }
}
