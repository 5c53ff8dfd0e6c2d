import { createHash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { Dice } from './dice.js'
import { Flow } from './flow.js'

/** How a rehearsal makes up its answers. */
export interface RehearsalOptions {
  /** The same script, args and seed give the same answers. Default 0. */
  seed?: number | string
}

const RUNS_REMEMBERED = 32

/**
 * Answers at once, with no model and no tools: made-up text, or a made-up value that fits the call's schema.
 * A call fails when a bounded search finds no such value.
 */
export function rehearsalBackend(options: RehearsalOptions = {}): Backend {
  warnOfIgnoredOptions('rehearsalBackend', options, { seed: true })
  const { seed = 0 } = options
  const runs = new Map<string, { askers: Map<string, number[]>; flow: Flow }>()
  let turn = Promise.resolve()

  function runOf({ runId }: AgentRequest): { askers: Map<string, number[]>; flow: Flow } {
    const run = runs.get(runId) ?? { askers: new Map(), flow: new Flow() }
    runs.set(runId, run)
    if (runs.size > RUNS_REMEMBERED) runs.delete(runs.keys().next().value as string)
    return run
  }

  /** How many earlier calls of the run asked the same. A script that asks until it hears "yes" must hear it some time. */
  function repeats(request: AgentRequest, question: string): number {
    const { agentId } = request
    const { askers } = runOf(request)
    const agents = askers.get(question) ?? []
    askers.set(question, agents)
    return agents.includes(agentId) ? agents.indexOf(agentId) : agents.push(agentId) - 1
  }

  async function backend(request: AgentRequest, context?: BackendContext): Promise<AgentReply> {
    const { prompt, schema } = request
    const question = createHash('sha256')
      .update(JSON.stringify([seed, prompt, schema]))
      .digest('hex')
    const dice = new Dice(`${question} ${repeats(request, question)} ${request.try}`)
    const usage = { inputTokens: 0, outputTokens: 0, costUsd: 0 }
    const { mark, warnings } = runOf(request).flow.follow(request, question)
    for (const message of warnings) context?.report({ type: 'notice', code: 'untrusted-flow', message })
    if (!schema) {
      const text = `Made-up answer ${dice.between(1000, 9999)}: this is a rehearsal, and no model ran.`
      return { text: mark ? `${mark} ${text.replace(':', ` ${mark}:`)} ${mark}` : text, usage }
    }
    const { makeUp } = await import('./make-up.js')
    // One answer to each turn of the event loop, so that a wave of costly schemas leaves the host room for other work.
    turn = turn.then(() => setImmediate())
    await turn
    const value = makeUp(schema, dice, mark)
    if (value !== undefined) return { text: JSON.stringify(value), usage }
    throw new AgentError(
      'failed',
      'The rehearsal could not make up an answer that fits this schema. A real agent may.',
      { usage },
    )
  }

  return Object.assign(backend, {
    traits: { name: 'rehearsal', rehearsal: true, measures: { tokens: true, cost: true } },
  })
}
