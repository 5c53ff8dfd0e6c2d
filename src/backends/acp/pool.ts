import type { Agent } from './agent.js'

/** One call's hold on an agent program. */
export interface Lease {
  agent: Agent
  /** Gives the program no new call, and ends it with the last one that it has. */
  retire(): void
  release(): Promise<void>
}

export interface Pool {
  /** Calls with the same key share a program. A call with no key has one to itself. */
  lease(key: string | undefined, start: () => Agent): Lease
  close(): Promise<void>
}

interface Entry {
  agent: Agent
  /** Absent once retired. */
  key?: string
  holders: number
  served: number
  idle?: NodeJS.Timeout
}

// An agent that cannot close a session keeps each one in memory.
const CALLS_FOR_EACH_PROGRAM = 200
// So that a host that never calls `close` still exits.
const IDLE_MS = 30_000

export function openPool(): Pool {
  const entries = new Set<Entry>()

  async function end(entry: Entry): Promise<void> {
    entry.key = undefined
    clearTimeout(entry.idle)
    await entry.agent.end()
    entries.delete(entry)
  }

  function lease(key: string | undefined, start: () => Agent): Lease {
    const shared = [...entries].find(
      (entry) => key !== undefined && entry.key === key && !entry.agent.connection.signal.aborted,
    )
    const entry: Entry = shared ?? { agent: start(), key, holders: 0, served: 0 }
    entries.add(entry)
    clearTimeout(entry.idle)
    entry.holders++
    if (++entry.served === CALLS_FOR_EACH_PROGRAM) entry.key = undefined
    return {
      agent: entry.agent,
      retire() {
        entry.key = undefined
      },
      async release() {
        if (--entry.holders > 0) return
        if (entry.key === undefined || entry.agent.connection.signal.aborted) await end(entry)
        else entry.idle = setTimeout(() => void end(entry), IDLE_MS)
      },
    }
  }

  return { lease, close: async () => void (await Promise.all([...entries].map(end))) }
}
