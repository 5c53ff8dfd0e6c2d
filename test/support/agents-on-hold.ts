import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { liveOwner } from '../../src/journal/lock.js'
import { cliWorld } from './cli.js'
import { type ModelRequest, type Reply, startFakeModel } from './fake-model/index.js'

const PATIENCE = { timeout: 90_000, interval: 20 }

/** A CLI world whose agents use the `api` back end, and wait until the test answers each of them. */
export async function worldOnHold(files: Record<string, string> = {}) {
  const waiting = new Set<{ request: ModelRequest; answer(reply: Reply): void }>()
  const model = await startFakeModel(
    (request) =>
      new Promise((answer) => {
        const held = { request, answer }
        waiting.add(held)
        request.closed.then(() => waiting.delete(held))
      }),
  )
  onTestFinished(() => model.close())
  const world = cliWorld(files)
  Object.assign(world.env, {
    CORDON_BACKEND: 'api',
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'dummy',
    CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS: '0',
  })

  /** Waits until an agent with these words in its prompt is waiting for the model. */
  const asked = (words: string) =>
    vi.waitFor(() => {
      const held = [...waiting].find(({ request }) => request.userText.includes(words))
      if (held) return held
      throw new Error(`No agent has asked "${words}".`)
    }, PATIENCE)

  async function answer(words: string, reply: Reply) {
    const held = await asked(words)
    waiting.delete(held)
    held.answer(reply)
    return held.request
  }

  function stopAtEnd(runId: string) {
    onTestFinished(async () => {
      const owner = () => liveOwner(join(world.runsDir, runId))
      if (owner()) process.kill(owner().pid)
      await vi.waitUntil(() => !owner(), PATIENCE)
    })
  }

  /** Starts a background run, which is stopped when the test ends, and gives its id. */
  async function background(args: string[]) {
    const { status, stdout, stderr } = await world.run(['run', ...args, '--yes', '--background'])
    if (status !== 0) throw new Error(stderr)
    stopAtEnd(stdout.trim())
    return stdout.trim()
  }

  return { ...world, model, asked, answer, background, stopAtEnd }
}

/** Two agents side by side in the phase Find, then one in Sum. */
export const SURVEY = `export const meta = { name: 'survey', description: 'Looks around', phases: ['Find', 'Sum'] }
phase('Find')
log('starting to look')
const found = await parallel(['north', 'south'].map((way) => () => agent('Look ' + way, { label: way })))
phase('Sum')
return { found, sum: await agent('Sum up', { label: 'summary' }) }
`

/** A reply that asks to write a file, which the default policy does not grant. */
export const writeCall = (file: string) => ({ toolCalls: [{ name: 'Write', input: { file_path: file, content: '' } }] })
