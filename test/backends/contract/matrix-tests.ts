import { expect, it } from 'vitest'
import { Rejections } from '../../../src/run/rejections.js'
import { attempt } from '../../support/attempt.js'
import type { Stage } from './harness.js'
import { MATRIX, TEXT } from './matrix.js'

/** Sends a back end the rows of its protocol. `every` thins them out, for a program that is dear to start. */
export function matrixTests(name: string, { setUp, model }: Stage, every = 1) {
  const table = MATRIX.find(({ api, cli }) => api === name || cli === name)
  it.each(table.rows.filter((_, at) => (at + 1) % every === 0))('%s', async (what, reply, verdict, more = {}) => {
    const expected = (name === table.cli && more.cli) || verdict
    const { backend, cwd } = setUp(() => reply)
    const tried = attempt(backend, {
      cwd,
      model,
      definition: { name: 'brief', instructions: 'Be brief.', maxTurns: 8 },
    })
    const ending = await tried.reply.catch((error) => error)
    await tried.endCall()
    expect(ending.kind ?? ending.text, ending.message).toBe(expected === 'answer' ? TEXT : expected)
    if (typeof reply === 'object' && 'reason' in reply && !reply.edit && reply.reason === 'novel_reason')
      expect(ending.message).toContain('novel_reason')
    if (/^400(, a bad request| `INVALID_ARGUMENT`)/.test(what)) {
      const rejections = new Rejections()
      for (const prompt of ['a', 'b', 'c']) rejections.failed(prompt, ending.message)
      expect(rejections.verdict(false), ending.message).toBeDefined()
    }
    // Some give the time only to the minute.
    if (more.resetInMs) expect(Math.abs(ending.retryAfterMs - more.resetInMs)).toBeLessThan(180_000)
  })
}
