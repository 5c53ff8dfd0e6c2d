import { printableLine } from '../../common/text.js'
import { AgentError } from '../../contract/errors.js'
import type { AgentProcess } from '../../process/start.js'
import { type JsonChannel, jsonChannel } from '../shared/program.js'
import type { ServerMessage } from './messages.js'

interface Response {
  id: number
  method?: undefined
  result?: unknown
  error?: { message: string }
}

/** Codex asks its maker about the account as it starts, and keeps its state in a database that its processes share. */
const PASSING = /timed out|timeout|discovery failed|routing is unavailable|error sending request|database is locked/i

/** The JSON-RPC connection to a `codex app-server`. */
export class Rpc {
  /** Hears notifications, and requests, which it must `answer`. */
  listener: (message: ServerMessage) => void = () => {}
  /** Rejects when the server has gone, or the listener has thrown. */
  readonly lost: Promise<never>
  private readonly channel: JsonChannel<ServerMessage | Response>
  private readonly pending = new Map<number, (response: Response) => void>()
  private lastId = 0

  constructor(process: AgentProcess) {
    this.channel = jsonChannel('codex', process)
    this.lost = this.listen()
    this.lost.catch(() => {})
  }

  /** An error from the server that will not pass has the kind `setup`: it has refused Cordon's own words or the operator's settings. */
  async call<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.lastId
    const answered = new Promise<Response>((resolve) => this.pending.set(id, resolve))
    this.channel.send({ id, method, params })
    const { result, error } = await Promise.race([answered, this.lost]).finally(() => this.pending.delete(id))
    if (!error) return result as Result
    throw new AgentError(
      PASSING.test(error.message) ? 'unreachable' : 'setup',
      `codex: ${printableLine(error.message, 500)}`,
    )
  }

  notify(method: string): void {
    this.channel.send({ method })
  }

  /** Without a result, the request is refused. */
  answer(id: number | string, result?: object): void {
    this.channel.send(result ? { id, result } : { id, error: { code: -32601, message: 'Not supported' } })
  }

  private async listen(): Promise<never> {
    for (;;) {
      const message = await this.channel.next()
      if (message.method === undefined) this.pending.get(message.id)?.(message)
      else this.listener(message)
    }
  }
}
