import { startWorkflow } from '../../src/run/start.js'

/** A back end that answers `answer to <prompt>`. */
export const echo = ({ prompt }) => ({ text: `answer to ${prompt}` })

/** Starts a script, and keeps its events and the back end's requests. */
export function watchRun(source, { backend = echo, ...options } = {}) {
  const events = []
  const requests = []
  const waiters = new Set<() => void>()
  const recording = Object.assign((request, context) => {
    requests.push(request)
    return backend(request, context)
  }, backend)
  const run = startWorkflow(source, { ...options, backend: recording })
  run.subscribe((event) => {
    events.push(event)
    for (const waiter of waiters) waiter()
  })
  const of = (type) => events.filter((event) => event.type === type)

  /** Resolves once there are `count` events of a type, and rejects if the run ends with fewer. */
  const until = (type, count = 1) =>
    new Promise((resolve, reject) => {
      const look = () => {
        if (of(type).length >= count) resolve(of(type))
        else if (of('run-ended').length > 0) reject(new Error(`no ${type}: ${JSON.stringify(events.at(-1))}`))
        else return
        waiters.delete(look)
      }
      waiters.add(look)
      look()
    })
  return { ...run, events, requests, of, until, prompts: () => requests.map(({ prompt }) => prompt) }
}

/** Runs a script to its end: the outcome, with what `watchRun` kept. */
export async function finishRun(source, options?) {
  const run = watchRun(source, options)
  return { ...(await run.outcome), events: run.events, requests: run.requests, of: run.of, prompts: run.prompts() }
}

/** A back end whose calls wait until the test answers them, by prompt. */
export function heldBackend() {
  const calls = []
  const backend = (request, context) =>
    new Promise((resolve, reject) => calls.push({ request, context, resolve, reject }))
  const latest = (prompt) => calls.findLast(({ request }) => request.prompt === prompt)
  return {
    backend,
    calls,
    latest,
    answer: (prompt, reply = {}) => latest(prompt).resolve({ ...echo({ prompt }), ...reply }),
  }
}
