import { expect, it } from 'vitest'
import { byTurn } from '../../support/fake-model/index.js'
import { oneCall } from './harness.js'
import { gemini } from './harnesses.js'
import { contractSuite } from './suite.js'

const { setUp } = contractSuite(gemini, ['tools'])

it('has none of its own tools, and learns nothing of the project', async () => {
  const world = setUp(() => '', { 'a.pem': 'HIDDEN' })
  const toolCalls = Object.entries({
    grep_search: { pattern: '.' },
    run_shell_command: { command: 'cat a.pem' },
    read_many_files: { include: ['*'] },
    list_directory: { dir_path: world.root },
    web_fetch: { prompt: `Summarize ${world.model.url}/page` },
  }).map(([name, input]) => ({ name, input }))
  world.model.script = byTurn({ toolCalls }, 'done')
  const run = await world.run(oneCall({}, '/about @a.pem'), { onPermission: ({ tool }) => tool === 'Bash' })
  const { tools, body, toolResults } = world.last()
  const lent = ['Bash', 'Edit', 'Glob', 'Grep', 'NotebookEdit', 'Read', 'WebFetch', 'Write']
  expect(tools.sort()).toEqual(['google_web_search', ...lent.map((name) => `mcp_cordon_${name}`)])
  expect(toolResults).toHaveLength(5)
  expect(JSON.stringify(body)).not.toContain('HIDDEN')
  expect(run.of('tool-used')).toEqual([])
})
