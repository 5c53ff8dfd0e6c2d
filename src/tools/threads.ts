// Runs tasks off the host's thread, where one that never ends can be killed. Threads start when first needed, are used
// again for a while, and never keep the host alive.
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { packagePath } from '../common/locations.js'
import type { Task, TaskResult } from './thread.js'

const THREADS = 4
const TIME_LIMIT_MS = 30_000
const IDLE_MS = 10_000

const idle = new Map<Worker, NodeJS.Timeout>()
const waiting: (() => void)[] = []
let busy = 0

/** Rejects with the task's own error, with the signal's reason, or when it takes too long. */
export async function inThread(task: Task, signal: AbortSignal, timeLimitMs = TIME_LIMIT_MS): Promise<string> {
  if (busy < THREADS) busy++
  else await new Promise<void>((resolve) => waiting.push(resolve))
  try {
    signal.throwIfAborted()
    const result = await perform(task, signal, timeLimitMs)
    if ('error' in result) throw new Error(result.error)
    return result.text
  } finally {
    const next = waiting.shift()
    if (next) next()
    else busy--
  }
}

async function perform(task: Task, signal: AbortSignal, timeLimitMs: number): Promise<TaskResult> {
  const [worker = startWorker()] = idle.keys()
  clearTimeout(idle.get(worker))
  idle.delete(worker)
  const ending = new AbortController()
  const end = (): void => ending.abort()
  const timer = setTimeout(end, timeLimitMs)
  signal.addEventListener('abort', end)
  try {
    worker.ref()
    worker.postMessage(task)
    const [result] = await once(worker, 'message', { signal: ending.signal })
    worker.unref()
    idle.set(worker, setTimeout(() => idle.delete(worker) && void worker.terminate(), IDLE_MS).unref())
    return result
  } catch (error) {
    await worker.terminate()
    signal.throwIfAborted()
    if (!ending.signal.aborted) throw error
    return { error: 'That took too long. If it was a search, simplify the pattern or narrow the path.' }
  } finally {
    clearTimeout(timer)
    signal.removeEventListener('abort', end)
  }
}

function startWorker(): Worker {
  // The host's own Node flags, such as --input-type, may not suit a thread.
  const worker = new Worker(packagePath('dist', 'tool-thread.js'), {
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  })
  // An error that comes as the thread is being ended has nobody waiting for it.
  return worker.on('error', () => {})
}
