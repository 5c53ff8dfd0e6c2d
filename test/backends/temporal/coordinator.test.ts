import { randomBytes } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { temporalBackend } from '../../../src/backends/temporal/index.js'
import type { AgentActivity, AgentRequest } from '../../../src/contract/backend.js'
import { patchFiles } from '../../../src/worktree/patch.js'
import { freePort } from '../../support/fleet.mjs'
import { commit, git } from '../../support/repository.js'
import { eventually, freshQueue, isAlive, openStage, type Stage, type Variables } from './stage.js'

let stage: Stage
let workers: Awaited<ReturnType<Stage['addWorker']>>[]

beforeAll(async () => {
  stage = await openStage()
  workers = await Promise.all([0, 1].map(() => stage.addWorker(['--allow', 'write', '--allow-model', 'haiku'])))
})
afterAll(() => stage.close())

/** One try, from a coordinator of its own. The same `name` is the same try. */
async function send(
  plan: { name: string } & Record<string, unknown>,
  more: Partial<AgentRequest> = {},
  queue?: Variables,
) {
  const backend = await temporalBackend({ env: stage.env(queue) })
  onTestFinished(() => backend.traits?.close?.())
  const request: AgentRequest = {
    ...{ prompt: JSON.stringify(plan), tools: ['Read'], askableTools: [], policy: { allow: 'read', network: false } },
    ...{ cwd: stage.project, head: stage.head, runId: 'run', agentId: 0, try: 1, tryId: plan.name, ...more },
  }
  const controller = new AbortController()
  const activity: AgentActivity[] = []
  const cleanUps: (() => unknown)[] = []
  const reply = Promise.resolve(
    backend(request, {
      signal: controller.signal,
      report: (each) => activity.push(each),
      askPermission: async () => false,
      onCallEnd: (cleanUp) => cleanUps.push(cleanUp),
    }),
  )
  reply.catch(() => {})
  const stop = () => {
    controller.abort()
    return Promise.all(cleanUps.map((cleanUp) => cleanUp()))
  }
  const notices = () => activity.flatMap((each) => (each.type === 'notice' ? each.message : [])).join('\n')
  return { reply, activity, notices, stop }
}

const ask = async (...args: Parameters<typeof send>) => (await send(...args)).reply
const started = (name: string) => eventually(() => stage.starts(name)[0] ?? Promise.reject(new Error('not started')))

describe('a try', () => {
  test("runs in the same folder of a worker's checkout, and returns text, usage and activity", async () => {
    const asked = { cwd: join(stage.project, 'src'), model: 'haiku', label: 'é', schema: { type: 'object' } }
    const { reply, activity } = await send({ name: 'echo', echo: true }, asked)
    const { text, usage } = await reply
    const { cwd } = workers.find(({ name }) => name === stage.starts('echo')[0]?.worker) ?? { cwd: '' }
    expect(JSON.parse(text)).toMatchObject({ ...asked, cwd: join(cwd, 'src'), tryId: 'echo' })
    expect(usage).toEqual({ inputTokens: 10, outputTokens: 2 })
    expect(activity).toContainEqual({ type: 'output' })
  })

  test('is joined while it runs and collected once it has finished, never started twice', async () => {
    const plan = { name: 'once', gate: 'once' }
    const first = await send(plan)
    await started('once')
    const second = await send(plan)
    await eventually(() => expect(second.activity).toContainEqual({ type: 'waiting' }))
    stage.open('once')
    expect([await first.reply, await second.reply, await ask(plan)]).toMatchObject(Array(3).fill({ text: 'once' }))
    expect(stage.starts('once')).toHaveLength(1)
  })

  test('that is stopped ends its agent, and can be started anew', async () => {
    const plan = { name: 'stop', gate: 'stop' }
    const first = await send(plan)
    const { pid } = await started('stop')
    await first.stop()
    await expect(first.reply).rejects.toThrow()
    await eventually(() => expect(isAlive(pid)).toBe(false))
    stage.open('stop')
    expect(await ask(plan)).toMatchObject({ text: 'stop' })
    expect(stage.starts('stop')).toHaveLength(2)
  })

  test('waits for a worker, says so, and keeps the stall timer quiet', async () => {
    const queue = freshQueue()
    const { reply, notices, activity } = await send({ name: 'queued' }, {}, queue)
    await eventually(() =>
      expect(notices()).toContain(`No worker is taking calls from the task queue "${queue.TEMPORAL_TASK_QUEUE}"`),
    )
    expect(activity).toContainEqual({ type: 'waiting' })
    await stage.addWorker([], queue)
    expect(await reply).toMatchObject({ text: 'queued' })
  })
})

describe('errors', () => {
  test.each(['rate-limit', 'server-error', 'refusal', 'turn-limit', 'failed'])(
    '%s keeps its kind and usage, and Temporal does not retry it',
    async (kind) => {
      const plan = { name: `kind-${kind}`, error: { kind, message: 'No.', retryAfterMs: 7000 } }
      const expected = { kind, message: 'No.', usage: { inputTokens: 10 } }
      await expect(ask(plan)).rejects.toMatchObject({ ...expected, retryAfterMs: 7000 })
      await expect(ask(plan)).rejects.toMatchObject({ ...expected, retryAfterMs: 0 })
      expect(stage.starts(plan.name)).toHaveLength(1)
    },
  )

  test.each(['auth', 'quota'])('%s names the worker, and the same try runs again once it is mended', async (kind) => {
    const plan = { name: `mend-${kind}`, error: { kind, message: 'No.' }, mendedBy: kind }
    await expect(ask(plan)).rejects.toMatchObject({ kind, message: expect.stringMatching(/^Worker \d+@.*: No\.$/) })
    stage.open(kind)
    expect(await ask(plan)).toMatchObject({ text: plan.name })
  })

  test('no server, no such namespace or the wrong TLS setting refuses the run', async () => {
    const address = `127.0.0.1:${await freePort()}`
    const cases = [
      [{ TEMPORAL_ADDRESS: address }, address],
      [{ ...stage.env(), TEMPORAL_NAMESPACE: 'nowhere' }, 'nowhere is not found'],
      [{ ...stage.env(), TEMPORAL_TLS: 'true' }, 'No connection established'],
    ] as const
    for (const [env, words] of cases) {
      const { traits } = await temporalBackend({ env })
      const refusal = traits?.preflight?.({ policy: { allow: 'read', network: false }, cwd: stage.project })
      await expect(refusal).rejects.toMatchObject({
        code: 'temporal-unavailable',
        message: expect.stringContaining(words),
      })
      await traits?.close?.()
    }
  })
})

describe('a worker', () => {
  test('holds its own policy, and takes a narrower one', async () => {
    const { reply, notices } = await send(
      { name: 'wide', echo: true },
      {
        policy: { allow: 'shell', network: true },
        tools: ['Read', 'Edit', 'Bash', 'WebFetch'],
        askableTools: ['Bash'],
      },
    )
    const seen = { policy: { allow: 'write', network: false }, tools: ['Read', 'Edit'], askableTools: [] }
    expect(JSON.parse((await reply).text)).toMatchObject(seen)
    expect(notices()).toContain('withholds Bash, WebFetch')
    expect(notices()).toContain('those changes do not come back')

    const narrow = await ask({ name: 'narrow', echo: true }, { tools: ['Read', 'Edit'] })
    expect(JSON.parse(narrow.text)).toMatchObject({ policy: { allow: 'read' }, tools: ['Read'] })
    await expect(ask({ name: 'model' }, { model: 'opus' })).rejects.toMatchObject({ kind: 'blocked' })
  })

  test('starts no agent for an invalid request, or at another commit', async () => {
    const head = 'f'.repeat(40)
    const cases: [Partial<AgentRequest>, string][] = [
      [{ tools: ['Teleport' as 'Read'] }, 'The request is not valid (tools.0'],
      [{ head }, `git checkout ${head}`],
      [{ head, isolation: 'worktree' }, `lacks the run's commit, ${head}`],
    ]
    for (const [at, [more, words]] of cases.entries()) {
      const refusal = { kind: 'setup', message: expect.stringContaining(words) }
      await expect(ask({ name: `refused-${at}` }, more)).rejects.toMatchObject(refusal)
    }
    expect(stage.starts('refused')).toEqual([])
  })

  test("takes over a schema retry with another worker's changes, whatever it has checked out", async () => {
    const queue = freshQueue()
    const other = await stage.addWorker([], queue)
    commit(other.cwd, { 'notes.txt': 'moved on\n' })
    const first = await ask({ name: 'retry-1', append: { 'notes.txt': 'first\n' } }, { isolation: 'worktree' })
    const followUp = { conversation: first.conversation ?? null, message: 'Mend it.' }
    const plan = { name: 'retry-2', append: { second: 'second\n' }, read: 'notes.txt' }
    const second = await ask(plan, { isolation: 'worktree', followUp }, queue)
    expect(second.text).toBe('notes\nfirst\n')
    expect(patchFiles(Buffer.from(second.patch ?? '', 'base64'))).toEqual(['notes.txt', 'second'])
    expect(stage.starts('retry-2')).toMatchObject([{ worker: other.name }])
    expect(git(other.cwd, 'status', '--porcelain')).toBe('')
    expect(readdirSync(join(other.cwd, '../.cache/cordon/worktrees'))).toEqual([])
  })

  test("returns a failed agent's changes", async () => {
    const plan = { name: 'half', append: { half: 'done\n' }, error: { kind: 'turn-limit', message: 'Out of turns.' } }
    const { patch } = await ask(plan, { isolation: 'worktree' }).catch((error) => error)
    expect(patchFiles(Buffer.from(patch, 'base64'))).toEqual(['half'])
  })
})

describe("above Temporal's payload limit", () => {
  test('a prompt and an answer arrive whole when they compress', async () => {
    const prompt = `${JSON.stringify({ name: 'large', echo: true })}\n${'wörd '.repeat(600_000)}`
    const { text } = await ask({ name: 'large' }, { prompt })
    expect(JSON.parse(text).prompt === prompt).toBe(true)
  })

  test('a prompt, an answer or a patch that does not is a clear failure', async () => {
    const failure = (what: string) => ({ kind: 'failed', message: expect.stringContaining(`${what} is too large`) })
    const prompt = randomBytes(2_500_000).toString('base64')
    await expect(ask({ name: 'noise-in' }, { prompt })).rejects.toMatchObject(failure('The prompt'))
    const spent = { ...failure('The answer'), usage: { inputTokens: 10 } }
    await expect(ask({ name: 'noise-out', noise: 2_500_000 })).rejects.toMatchObject(spent)
    const noisy = ask({ name: 'noise-file', noiseFile: 2_500_000 }, { isolation: 'worktree' })
    await expect(noisy).rejects.toMatchObject(failure('with its patch,'))
    expect((await ask({ name: 'just-fits', noise: 1_950_000 })).text).toHaveLength(2_600_000)
  })
})
