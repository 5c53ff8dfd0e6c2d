import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runWorkflow } from '../../dist/index.js'
import { withTools } from '../../dist/tools.js'
import { tempDir, writeFiles } from '../support/cli.js'

const run = (backend, cwd, policy, more = {}) =>
  runWorkflow("return agent('go')", { backend, cwd, policy, inheritSettings: false, ...more })

test("a back end of one's own is held to the policy, and what it reads is on record", async () => {
  const cwd = tempDir()
  writeFiles(cwd, { 'a.txt': 'alpha', 'b.txt': 'hidden' })
  const events = []
  const backend = withTools(async (_request, _context, { tools, call }) => {
    const results = [await call('Read', { file_path: 'a.txt' }), await call('Read', { file_path: 'b.txt' })]
    return { text: JSON.stringify([tools.map(({ name }) => name), results.map(({ isError }) => isError)]) }
  })
  const outcome = await run(backend, cwd, { deny: ['Read(b.txt)'] }, { onEvent: (event) => events.push(event) })
  expect(JSON.parse(outcome.result)).toEqual([
    ['Read', 'Glob', 'Grep'],
    [false, true],
  ])
  expect(outcome.denials).toMatchObject([{ tool: 'Read', count: 1 }])
  expect(events.find(({ type }) => type === 'tool-ended').read).toMatchObject([{ path: 'a.txt' }])
})

test('a call that is under way ends on record, and one after the try does nothing', async () => {
  const cwd = tempDir()
  const events = []
  let kept
  const backend = withTools((_request, _context, { call }) => {
    kept = call
    void call('Bash', { command: 'sleep 0.2' })
    return { text: 'done' }
  })
  await run(backend, cwd, { allow: 'shell' }, { onEvent: (event) => events.push(event) })
  expect(events.find(({ type }) => type === 'tool-ended')).toMatchObject({ exitCode: 0 })
  expect(await kept('Write', { file_path: 'late.txt', content: 'x' })).toMatchObject({ isError: true })
  expect(existsSync(join(cwd, 'late.txt'))).toBe(false)
})

test("the embedder's own traits hold, and a missing function is named", async () => {
  const preflight = () => Promise.reject(new Error('Log in first.'))
  const outcome = await run(
    withTools(() => ({ text: '' }), { preflight }),
    tempDir(),
    {},
  )
  expect(outcome).toMatchObject({ status: 'refused', error: { message: 'Log in first.' } })
  expect(() => withTools({})).toThrow('Give withTools a function')
})

test("under reuse: 'inputs', a result lasts while its file and its service are the same, and no own tool was used", async () => {
  const [cwd, runsDir] = [tempDir(), tempDir()]
  const reused = async (text, service, hasOwnTool = false) => {
    writeFiles(cwd, { 'a.txt': text })
    const agent = async (_request, { report }, { call }) => {
      if (hasOwnTool) for (const type of ['tool-start', 'tool-end']) report({ type, id: 'own', tool: 'Search' })
      return call('Read', { file_path: 'a.txt' })
    }
    const outcome = await run(withTools(agent, { service }), cwd, {}, { runsDir, reuse: 'inputs' })
    expect(outcome).toMatchObject({ result: expect.stringContaining(text), warnings: [] })
    return outcome.agents.reused
  }
  expect([await reused('alpha', 1), await reused('alpha', 1), await reused('bravo', 1)]).toEqual([0, 1, 0])
  expect([await reused('bravo', 2, true), await reused('bravo', 2)]).toEqual([0, 0])
})
