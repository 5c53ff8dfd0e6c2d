// The host's end of the boundary, fed any mix of sound and unsound lines, cut into any chunks.
import { PassThrough } from 'node:stream'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { SIZES } from '../../src/common/sizes.js'
import { DEFAULT_LIMITS } from '../../src/contract/limits.js'
import { LineSplitter } from '../../src/sandbox/lines.js'
import { SandboxSession } from '../../src/sandbox/session.js'

const runs = { seed: Number(process.env.FUZZ_SEED ?? 3), numRuns: Number(process.env.FUZZ_RUNS ?? 1000) }
const AGENTS = 4

const text = fc.string({ unit: 'binary', maxLength: 12 })
const call = fc.record(
  { type: fc.constant('call'), prompt: text, model: text, tools: fc.array(text, { maxLength: 2 }) },
  { requiredKeys: ['type', 'prompt'] },
)
const act = fc.oneof(call, fc.record({ type: fc.constant('log'), text }))
const sound = fc.oneof(
  act,
  fc.constantFrom({ type: 'idle' }, { type: 'idle' }, { type: 'verdict' }, { type: 'compiled' }),
  fc.record({ type: fc.constant('returned'), json: fc.json({ maxDepth: 1 }) }),
)
const field = fc.constantFrom('type', 'prompt', 'model', 'tools', 'stallMs', 'json', 'cwd', 'policy', '__proto__')
const value = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constant('x'.repeat(SIZES.name + 1)))
const bent = fc.tuple(sound, field, value).map(([message, key, wrong]) => ({ ...message, [key]: wrong }))
const anyLine = fc.oneof(
  { weight: 20, arbitrary: sound.map((message) => JSON.stringify(message)) },
  { weight: 6, arbitrary: bent.map((message) => JSON.stringify(message)) },
  { weight: 1, arbitrary: fc.oneof(fc.json({ maxDepth: 2 }), text) },
)
const cuts = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 })

function chunks(lines, sizes) {
  const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''))
  const parts = []
  for (let at = 0; at < bytes.length; at += parts.at(-1).length)
    parts.push(bytes.subarray(at, at + sizes[parts.length % sizes.length]))
  return parts
}

/** What the run hears when it has asked for `asked` steps, and the sandbox says `lines`. */
function hear(lines, sizes, asked, agents = AGENTS) {
  const heard = []
  const sandbox = {
    ...{ input: new PassThrough(), output: new PassThrough(), gone: new Promise(() => {}) },
    kill: () => heard.push({ killed: true }),
    close() {},
  }
  const listener = { step: (step) => heard.push({ step }), failure: ({ code }) => heard.push({ code }) }
  const session = new SandboxSession(sandbox, { ...DEFAULT_LIMITS, agents }, listener)
  for (let id = 0; id < asked; id++) session.post({ type: 'settle', id, json: '0', throws: false, outputTokens: 0 })
  session.flush()
  for (const chunk of chunks(lines, sizes)) sandbox.output.emit('data', chunk)
  const before = [...heard]
  session.close()
  return before
}

it('passes on every sound step, whole and in order', () => {
  fc.assert(
    fc.property(fc.array(fc.array(act, { maxLength: 4 }), { maxLength: 5 }), cuts, (steps, sizes) => {
      const lines = steps.flatMap((acts) => [...acts, { type: 'idle' }]).map((message) => JSON.stringify(message))
      expect(hear(lines, sizes, steps.length, 20)).toEqual(steps.map((acts) => ({ step: { acts } })))
    }),
    runs,
  )
})

it('passes on only what was asked for and is within bounds, and nothing after a breach', () => {
  fc.assert(
    fc.property(fc.array(anyLine, { maxLength: 25 }), cuts, fc.nat(8), (lines, sizes, asked) => {
      const heard = hear(lines, sizes, asked)
      expect(heard).toEqual(hear(lines, [1 << 20], asked))
      const steps = heard.flatMap(({ step }) => step ?? [])
      const after = heard.slice(steps.length)
      if (after.length > 0) expect([after[0], after.at(-1)]).toEqual([{ killed: true }, { code: 'sandbox-protocol' }])
      expect(after.filter(({ code, step }) => code ?? step).length).toBeLessThanOrEqual(1)
      expect(steps.length).toBeLessThanOrEqual(asked)
      const calls = steps.flatMap(({ acts }) => acts).filter(({ type }) => type === 'call')
      expect(calls.length).toBeLessThanOrEqual(AGENTS)
      for (const { type, prompt, model = '', cwd = '', tools = [], stallMs = 1, ...rest } of calls) {
        expect(rest).toEqual({})
        expect([prompt, model, cwd, ...tools].every((each) => typeof each === 'string')).toBe(true)
        expect(model.length <= SIZES.name && stallMs > 0).toBe(true)
      }
    }),
    runs,
  )
})

it('cuts bytes into the lines that were written, wherever the chunks end', () => {
  const line = text.map((each) => each.replaceAll('\n', ''))
  fc.assert(
    fc.property(fc.array(line), cuts, (lines, sizes) => {
      const splitter = new LineSplitter()
      expect(chunks(lines, sizes).flatMap((chunk) => splitter.push(chunk))).toEqual(lines)
      expect(splitter.pendingBytes).toBe(0)
    }),
    runs,
  )
})
