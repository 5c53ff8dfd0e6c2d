import { expect, it } from 'vitest'
import { claudeBackend } from '../../../src/backends/claude/index.js'
import { codexBackend } from '../../../src/backends/codex/index.js'
import { inputsWorld } from '../../journal/inputs-world.js'
import { tempDir } from '../../support/cli.js'
import { claudeEnvironment, codexEnvironment } from '../../support/tools.js'

it.for([
  ['claude', claudeBackend, claudeEnvironment],
  ['codex', codexBackend, codexEnvironment],
])('reuses an agent of %s until its file changes', async ([, make, environment]) => {
  const { run, edit, model } = await inputsWorld({ 'a.txt': 'red' })
  model.script = ({ toolResults: [text] }) => text ?? { toolCalls: [{ name: 'Read', input: { file_path: 'a.txt' } }] }
  const backend = make({ env: environment(tempDir(), model.url) })
  const audit = () => run("return await agent('Read a.txt', { label: 'a' })", { backend })
  expect(await audit()).toMatchObject({ ran: ['a'], result: expect.stringContaining('red') })
  expect(await audit()).toMatchObject({ why: [], ran: [], result: expect.stringContaining('red') })
  edit({ 'a.txt': 'tan' })
  expect(await audit()).toMatchObject({ why: ['a.txt'], result: expect.stringContaining('tan') })
})
