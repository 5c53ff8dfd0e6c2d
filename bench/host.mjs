// A long-lived host of one engine. It times each job that its parent sends, and checks the result.
import assert from 'node:assert/strict'
import { answerTo } from './scripts.mjs'

const { run } = await import(`./engines/${process.argv[2]}.mjs`)

process.on('message', async ({ expected, agents, answerSize, ...job }) => {
  let live = 0
  const agent = (prompt) => {
    live++
    return answerSize ? answerTo(prompt).padEnd(answerSize) : answerTo(prompt)
  }
  const start = performance.now()
  const { runId, result } = await run({ ...job, agent })
  const ms = performance.now() - start
  // A result from a node:vm context has that context's prototypes.
  assert.deepEqual(JSON.parse(JSON.stringify(result)), expected)
  assert.equal(live, job.resume ? 0 : agents)
  process.send({ ms, runId })
})
process.on('disconnect', () => process.exit())
process.send('ready')
