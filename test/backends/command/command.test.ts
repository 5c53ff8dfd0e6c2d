import { readdirSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { commandBackend } from '../../../src/backends/command/index.js'
import { attempt } from '../../support/attempt.js'
import { tempDir } from '../../support/cli.js'
import { processesAt } from '../../support/processes.js'
import { finishRun } from '../../support/run.js'

const ask = (command: string, request = {}, options = {}) =>
  attempt(commandBackend({ command, ...options }), { cwd: tempDir(), ...request })

it("gives the command the request and the policy on its input, and runs none of the script's words", async () => {
  const words = '$(touch a) `touch b`; touch c\n--help "é𝄞"'
  const tried = ask('cat', { prompt: words, label: words, model: words })
  expect(JSON.parse((await tried.reply).text)).toEqual(tried.request)
  expect(readdirSync(tried.request.cwd)).toEqual([])
})

it.each([
  [String.raw`printf 'a\n\n'`, 'a\n'],
  [String.raw`printf ' a\r\n'`, ' a'],
  ['echo note >&2', ''],
  [String.raw`printf '\303'; sleep 0.1; printf '\251'`, 'é'],
])('takes the output of `%s` as %j, though it never reads a long prompt', async (command, text) => {
  expect(await ask(command, { prompt: 'x'.repeat(500_000) }).reply).toEqual({ text })
})

it("runs in the agent's folder with the operator's variables, and no PATH entry of the project's", async () => {
  const cwd = tempDir()
  const env = { PATH: `${cwd}/bin:.:/usr/bin:/bin`, OWN: 'yes' }
  const { text } = await ask('echo "$PWD $OWN $CORDON_AGENT $PATH"', { cwd }, { env }).reply
  expect(text).toBe(`${cwd} yes 1 /usr/bin:/bin`)
})

it.each([
  [String.raw`echo half; printf '\033[2Jno model' >&2; exit 3`, /status 3: [^\p{Cc}]*no model$/u],
  ['kill -9 $$', /SIGKILL/],
  ['echo half; exit 127', /status 127/],
  ['yes', /more than 33,554,432 characters/],
])('fails the agent for `%s`', async (command, message) => {
  expect(await ask(command).failure).toMatchObject({ kind: 'failed', message: expect.stringMatching(message) })
})

it.each([
  './not-there',
  'no-such-program-here --flag',
  '/dev/null',
  'no-such-program-here | cat',
  'sh not-there.sh',
  `${process.execPath} not-there.mjs`,
  'echo "unclosed',
])('stops the run, and names the command, when `%s` cannot start', async (command) => {
  for (const json of [false, true]) {
    const backend = commandBackend({ command, json })
    const run = await finishRun("return [await agent('A'), await agent('B')]", { backend, cwd: tempDir() })
    expect(run).toMatchObject({ status: 'stopped', error: { code: 'backend-setup' }, prompts: ['A'] })
    expect(run.error.message).toContain(command)
  }
})

it('fails one agent alone when a program that has answered exits with 127', async () => {
  const backend = commandBackend({ command: `grep -q '"prompt":"B"' && exit 127; echo ok` })
  const run = await finishRun("return [await agent('A'), await agent('B'), await agent('C')]", { backend })
  expect(run.result).toEqual(['ok', null, 'ok'])
})

it('refuses a blank command', () => {
  expect(() => commandBackend({ command: ' ' })).toThrow('--command')
})

it("ends a silent command's process at each restart, and spares the other agent", async () => {
  const HOME = tempDir()
  const command = `if grep -q '"prompt":"dead"'; then sleep 600; fi; echo ok`
  const run = await finishRun("return parallel([() => agent('dead', { stallMs: 100 }), () => agent('alive')])", {
    backend: commandBackend({ command, env: { HOME, PATH: '/usr/bin:/bin' } }),
  })
  expect(run).toMatchObject({ result: [null, 'ok'], agents: { failed: 1 } })
  expect(run.requests).toHaveLength(7)
  expect(processesAt(HOME)).toEqual([])
})

describe('a JSON reply', () => {
  const replying = (reply: object | string, status = 0) => {
    const env = { REPLY: typeof reply === 'string' ? reply : JSON.stringify(reply) }
    return ask(`printf %s "$REPLY"; exit ${status}`, {}, { json: true, env })
  }

  it('carries usage, a model and a conversation, and null stands for absent', async () => {
    const reply = { text: 'ok', usage: { inputTokens: 3 }, model: 'm', conversation: { id: 1 } }
    const printed = JSON.stringify({ ...reply, error: null, usage: { inputTokens: 3, costUsd: null } }, null, 2)
    expect(await replying(`\ufeff${printed.replaceAll('\n', '\r\n')}\r\n`).reply).toEqual(reply)
  })

  it('names a kind of error whatever the exit status, and keeps what the try used', async () => {
    const error = { kind: 'rate-limit', message: 'Slow down', retryAfterMs: 2000 }
    const more = { usage: { outputTokens: 2 }, conversation: 'c' }
    for (const status of [0, 1]) {
      expect(await replying({ error, ...more }, status).failure).toMatchObject({ ...error, ...more })
    }
    expect(await replying({ text: 'ok', ...more }, 1).failure).toMatchObject({ kind: 'failed', usage: more.usage })
  })

  it.each([
    ['plain words', 'not JSON'],
    [{}, 'neither "text" nor "error"'],
    [{ text: 1 }, 'text:'],
    [{ text: '', usage: { input_tokens: 1 } }, 'input_tokens'],
    [{ error: { kind: 'busy' } }, 'rate-limit'],
  ])('says what is wrong with %j', async (reply, words) => {
    expect(await replying(reply).failure).toMatchObject({ kind: 'failed', message: expect.stringContaining(words) })
  })
})
