// Both reuse rules, written as plainly as they are stated. A trace is what a script logged: `{ made, prompt }` for each
// call and `{ got, answer }` for each result, where a failed call's answer is null.

function callsOf(trace) {
  return trace.flatMap(({ made, prompt }, at) => {
    if (!made) return []
    const arrival = trace.findIndex(({ got }) => got === made)
    const received = trace.slice(0, at).flatMap(({ got }) => got ?? [])
    const status = arrival < 0 ? 'running' : trace[arrival].answer === null ? 'failed' : 'finished'
    return [{ place: made, prompt, status, arrival, received }]
  })
}

/** Each model maps the place of every reused call to the call of last time whose result it takes. */
export const MODELS = {
  prefix(before, now) {
    const past = callsOf(before)
    const reused = new Map()
    for (const [at, call] of callsOf(now).entries()) {
      const was = past[at]
      if (was?.prompt !== call.prompt || was.status === 'failed') break
      if (was.status === 'finished') reused.set(call.place, was)
    }
    return reused
  },

  independent(before, now) {
    const unused = new Set(callsOf(before))
    const reused = new Map()
    for (const call of callsOf(now)) {
      const was = [...unused].find(
        ({ prompt, status, received }) =>
          prompt === call.prompt &&
          status !== 'failed' &&
          call.received.every((place) => received.includes(reused.get(place)?.place)),
      )
      unused.delete(was)
      if (was?.status === 'finished') reused.set(call.place, was)
    }
    return reused
  },
}

/** Where a saved result came before one that had arrived earlier, or an agent `started` while one could be delivered. */
export function orderFaults(trace, reused) {
  const due = new Set()
  return trace.filter(({ made, got, started }) => {
    if (reused.has(made)) due.add(made)
    if (due.delete(got)) return [...due].some((other) => reused.get(other).arrival < reused.get(got).arrival)
    return started && due.size > 0
  })
}
