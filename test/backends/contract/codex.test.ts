import { readdirSync } from 'node:fs'
import { expect, it } from 'vitest'
import { codexBackend } from '../../../src/backends/codex/index.js'
import { tempDir } from '../../support/cli.js'
import { byTurn, inOrder } from '../../support/fake-model/index.js'
import { codexEnvironment } from '../../support/tools.js'
import { oneCall } from './harness.js'
import { codex } from './harnesses.js'
import { contractSuite } from './suite.js'

const { setUp } = contractSuite(codex, ['answers', 'tools'])

// Codex's newer models call every tool from code, through this one.
const exec = (code: string) => ({ toolCalls: [{ name: 'exec', input: code }] })

it("gives a model that calls tools from code Cordon's tools, and none of Codex's that acts", async () => {
  const world = setUp(() => '', { 'a.txt': 'FOUND' })
  const patch = `*** Begin Patch\n*** Add File: ${world.cwd}/made.txt\n+x\n*** End Patch`
  world.model.script = byTurn(
    exec('text(ALL_TOOLS.map(({ name }) => name).join())'),
    exec('text(await tools.Read({ file_path: "a.txt" }))'),
    exec(`text(await tools.apply_patch(${JSON.stringify(patch)}))`),
    exec('text(JSON.stringify(await tools.list_mcp_resources({})))'),
    'done',
  )
  expect((await world.run(oneCall())).result).toBe('done')
  const [names, read, , resources] = world.last().toolResults
  expect(names.split('\n').at(-1).split(',')).toEqual([
    ...['Glob', 'Grep', 'Read', 'apply_patch', 'clock__curr_time'],
    ...['list_mcp_resource_templates', 'list_mcp_resources', 'read_mcp_resource'],
  ])
  expect(read).toContain('FOUND')
  expect(resources).toContain('[]')
  expect(readdirSync(world.cwd)).toEqual(['a.txt'])
})

it.each([false, true])(
  "keeps a shell's writes in the project, its key from it, and its network to the policy (%s)",
  async (network) => {
    const world = setUp(() => '')
    const { port } = new URL(world.model.url)
    const command = `touch inside ../outside; mktemp >/dev/null && echo has-temp; echo "key=[$OPENAI_API_KEY]"
    (exec 3<>/dev/tcp/127.0.0.1/${port}) && echo has-network`
    world.model.script = byTurn(world.use('Bash', { command }), 'done')
    await world.run(oneCall(), { policy: { allow: 'shell', network } })
    const [output] = world.last().toolResults
    expect(output).toContain('has-temp\nkey=[]')
    expect(output.includes('has-network')).toBe(network)
    expect([readdirSync(world.root), readdirSync(world.cwd)]).toEqual([['project'], ['inside']])
  },
)

it('stops the run when Codex has neither a login nor a key', async () => {
  const world = setUp(() => 'done')
  const { OPENAI_API_KEY, ...env } = codexEnvironment(tempDir(), world.model.url)
  const { error } = await world.run(oneCall(), { backend: codexBackend({ env }) })
  expect(error).toMatchObject({ code: 'provider-auth', message: expect.stringContaining('codex login') })
})

it('lets Codex compact when its count nears the limit, which keeps the task', async () => {
  const world = setUp(() => '', { 'a.txt': 'OLD-RESULT' })
  const item = { type: 'compaction', encrypted_content: 'SEALED-SUMMARY' }
  const done = { event: 'response.output_item.done', data: { type: 'response.output_item.done', item } }
  const read = { ...world.use('Read', { file_path: 'a.txt' }), usage: { input: 990_000 } }
  world.model.script = inOrder(read, { edit: (frames) => frames.toSpliced(1, 0, done) }, 'done')
  expect((await world.run(oneCall({}, 'THE-TASK'))).result).toBe('done')
  const sent = JSON.stringify(world.last().body)
  expect(sent.match(/THE-TASK|SEALED-SUMMARY|OLD-RESULT/g)).toEqual(['THE-TASK', 'SEALED-SUMMARY'])
  expect(world.last().system).toContain('workflow')
})
