import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { scratch } from './scratch.mjs'

/** Long enough for a spare sandbox to start, so that it takes no CPU from the next engine's turn. */
const REST_MS = 500

/** Starts bench/host.mjs for an engine. `run` rejects if the result is wrong. */
export async function startHost(engine, settings = {}) {
  const { folder, env } = scratch()
  const child = fork(new URL('host.mjs', import.meta.url), [engine], { cwd: folder, env })
  const died = once(child, 'exit').then(() => Promise.reject(new Error(`The host of ${engine} failed.`)))
  const reply = async () => (await Promise.race([once(child, 'message'), died]))[0]
  await reply()
  return {
    pid: child.pid,
    async run(job) {
      await sleep(REST_MS)
      child.send({ folder, ...settings, ...job })
      return reply()
    },
    async end() {
      child.disconnect()
      await died.catch(() => {})
    },
  }
}
