import { existsSync } from 'node:fs'
import { expect, it } from 'vitest'
import { totalTokens } from '../../../src/common/usage.js'
import { byTurn, inOrder } from '../../support/fake-model/index.js'
import { oneCall, type Stage, triesOf } from './harness.js'

const NEEDS_A = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }

export function answerTests({ setUp, lacks, model }: Stage) {
  it('passes on the prompt, model and effort, and returns the text', async () => {
    const prompt = '--help /usage @notes.txt $HOME `id` "é𝄞"\nsecond line'
    const world = setUp(() => 'Grüße 𝄞\n\nend', { 'notes.txt': 'PRIVATE-NOTES' })
    const run = await world.run(oneCall({ model, effort: 'low' }, prompt))
    expect(run).toMatchObject({ status: 'completed', result: 'Grüße 𝄞\n\nend' })
    expect(world.model.requests).toHaveLength(1)
    expect(world.last().userText).toContain(prompt)
    expect(JSON.stringify(world.last().body)).not.toContain('PRIVATE-NOTES')
    expect(world.last().model).toBe(model)
    if (!lacks.includes('effort')) expect(world.last().effort).toBe('low')
  })

  it('gives the script exactly what a loose schema describes', async () => {
    const schema = {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      properties: { a: { type: 'number', minimum: 1 }, level: { enum: ['low', 'high'] }, note: { type: 'string' } },
      required: ['a', 'level'],
    }
    // Under a strict schema a model cannot leave a key out.
    const world = setUp((request) => ({
      json: { a: 1, level: 'low', ...(request.schema?.required.includes('note') && { note: null }) },
    }))
    const run = await world.run(oneCall({ schema }))
    expect(run.result).toEqual({ a: 1, level: 'low' })
    expect(triesOf(run)).toEqual(['ok'])
  })

  it('takes a schema whose root is not an object', async () => {
    const world = setUp(({ schema }) => ({
      json: schema?.type === 'object' ? { [schema.required[0]]: ['x', 'y'] } : ['x', 'y'],
    }))
    const run = await world.run(oneCall({ schema: { type: 'array', items: { type: 'string' } } }))
    expect(run.result).toEqual(['x', 'y'])
  })

  it('takes JSON in a code fence without asking again', async () => {
    const world = setUp(() => '```json\n{"a": 2}\n```')
    expect((await world.run(oneCall({ schema: NEEDS_A }))).result).toEqual({ a: 2 })
    expect(world.model.requests).toHaveLength(1)
  })

  it('asks exactly five times in one conversation, and keeps each try', async () => {
    const world = setUp(byTurn({ json: {} }, 'not JSON', { json: {} }))
    const run = await world.run(oneCall({ schema: NEEDS_A }))
    expect(run).toMatchObject({ status: 'failed', error: { message: expect.stringMatching(/required.*\ba\b/) } })
    expect(world.model.requests.map(({ turn }) => turn)).toEqual([0, 1, 2, 3, 4])
    expect(run.of('try-ended').map(({ text }) => text)).toEqual(['{}', 'not JSON', '{}', '{}', '{}'])
  })

  it('counts the usage of each try once, tool turns and rejected answers included', async () => {
    const world = setUp(() => '', { 'a.txt': 'text' })
    const cacheWrite = lacks.includes('cache-writes') ? 0 : 40
    world.model.script = inOrder(
      { ...world.use('Read', { file_path: `${world.cwd}/a.txt` }), usage: { input: 100, output: 1, cacheWrite } },
      { json: {}, usage: { input: 200, output: 2, cacheRead: 30 } },
      { json: { a: 1 }, usage: { input: 400, output: 4, cacheRead: 70 } },
    )
    const run = await world.run(oneCall({ schema: NEEDS_A, model }))
    expect(run.result).toEqual({ a: 1 })
    expect(run.of('try-ended').map(({ usage }) => usage)).toMatchObject([
      { inputTokens: 300, outputTokens: 3, cacheReadTokens: 30 },
      { inputTokens: 400, outputTokens: 4, cacheReadTokens: 70 },
    ])
    expect(run.usage.cacheWriteTokens ?? 0).toBe(cacheWrite)
    if (lacks.includes('cost')) expect(run.usage).not.toHaveProperty('costUsd')
    else expect(run.usage.costUsd).toBeGreaterThan(0)
  })

  it('gives an agent type its instructions and only its tools', async () => {
    const world = setUp(() => '')
    world.model.script = byTurn(world.use('Write', { file_path: `${world.cwd}/new.txt`, content: 'x' }), 'done')
    const agentTypes = [{ name: 'reader', instructions: '--- Speak like a pirate.', tools: ['Read'] }]
    const run = await world.run(oneCall({ agentType: 'reader' }), { agentTypes, policy: { allow: 'write' } })
    expect(run.result).toBe('done')
    expect(world.last().system + world.last().userText).toContain('--- Speak like a pirate.')
    expect(existsSync(`${world.cwd}/new.txt`)).toBe(false)
  })

  it('names a turn limit as the cause, with no schema retry', async () => {
    const world = setUp(() => '', { 'a.txt': 'text' })
    world.model.script = () => world.use('Read', { file_path: `${world.cwd}/a.txt` })
    const agentTypes = [{ name: 'brief', instructions: 'Be brief.', maxTurns: 2 }]
    const run = await world.run(oneCall({ agentType: 'brief', schema: NEEDS_A }), { agentTypes })
    expect(run).toMatchObject({ result: null, failures: [{ cause: 'turn-limit' }] })
    expect(triesOf(run)).toEqual(['turn-limit'])
    expect(world.model.requests).toHaveLength(2)
  })

  it('asks once more after an empty last turn, and never takes an earlier remark for the answer', async () => {
    const world = setUp(() => '', { 'a.txt': 'text' })
    const remark = { text: 'Let me check.', ...world.use('Read', { file_path: `${world.cwd}/a.txt` }) }
    world.model.script = inOrder(remark, {}, 'FINDINGS')
    const run = await world.run(oneCall())
    expect([run.result, totalTokens(run.usage)]).toEqual(['FINDINGS', 45])
    world.model.script = inOrder(remark, {})
    expect(await world.run(oneCall())).toMatchObject({
      result: null,
      failures: [{ message: expect.stringContaining('empty') }],
    })
    expect(world.model.requests).toHaveLength(6)
  })

  it('names a refusal as the cause, with no schema retry', async () => {
    const world = setUp(() => ({ stop: 'refusal' }))
    const run = await world.run(oneCall({ schema: NEEDS_A }))
    expect(run).toMatchObject({ result: null, failures: [{ cause: 'refusal' }] })
    expect(triesOf(run)).toEqual(['refusal'])
  })
}
