import { expect, it } from 'vitest'
import { byTurn } from '../../support/fake-model/index.js'
import { oneCall } from './harness.js'
import { gemini } from './harnesses.js'
import { contractSuite } from './suite.js'

const { setUp } = contractSuite(gemini)

it('has only the tools that it asks about, and says that it cannot search', async () => {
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
  expect(tools.sort()).toEqual(['glob', 'list_directory', 'read_file', 'replace', 'web_fetch', 'write_file'])
  expect(toolResults).toHaveLength(5)
  expect(JSON.stringify(body)).not.toContain('HIDDEN')
  expect(run.denials).toContainEqual({ tool: 'WebFetch', count: 1, flag: '--allow-network' })
  expect(run.of('warning').map(({ message }) => message)).toContainEqual(expect.stringContaining('not search them'))
})
