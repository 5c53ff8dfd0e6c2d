import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { packagePath } from '../contract/package-root.js'
import type { Found, Search } from './search.js'

/** Runs searches off the host's thread, where one that never ends can be killed. */
export interface Searcher {
  run(job: Search, signal: AbortSignal): Promise<Found>
  close(): Promise<void>
}

const THREADS = 4

/** Threads start when first needed, are used again, and never keep the host alive. */
export function startSearcher({ timeLimitMs = 30_000 } = {}): Searcher {
  const idle: Worker[] = []
  const waiting: (() => void)[] = []
  let busy = 0

  async function runInThread(job: Search, signal: AbortSignal): Promise<Found> {
    signal.throwIfAborted()
    const worker = idle.pop() ?? startWorker()
    const ending = new AbortController()
    const end = (): void => ending.abort()
    const timer = setTimeout(end, timeLimitMs)
    signal.addEventListener('abort', end)
    try {
      worker.ref()
      worker.postMessage(job)
      const [found] = await once(worker, 'message', { signal: ending.signal })
      worker.unref()
      idle.push(worker)
      return found
    } catch (error) {
      await worker.terminate()
      signal.throwIfAborted()
      if (!ending.signal.aborted) throw error
      return { status: 'failed', text: 'The search took too long. Simplify the pattern, or narrow the path.' }
    } finally {
      clearTimeout(timer)
      signal.removeEventListener('abort', end)
    }
  }

  return {
    async run(job, signal) {
      if (busy < THREADS) busy++
      else await new Promise<void>((resolve) => waiting.push(resolve))
      try {
        return await runInThread(job, signal)
      } finally {
        const next = waiting.shift()
        if (next) next()
        else busy--
      }
    },
    async close() {
      await Promise.all(idle.splice(0).map((worker) => worker.terminate()))
    },
  }
}

function startWorker(): Worker {
  // The host's own Node flags, such as --input-type, may not suit a thread.
  const worker = new Worker(packagePath('dist', 'search-worker.js'), {
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  })
  // An error that comes as the thread is being ended has nobody waiting for it.
  return worker.on('error', () => {})
}
