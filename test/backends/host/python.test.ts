import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../../src/contract/package-root.js'
import { testOnce } from '../../conformance/support.js'
import { cliWorld } from '../../support/cli.js'
import { startFakeModel } from '../../support/fake-model/index.js'
import { PYTHON_ADAPTER } from './support.js'

const HOST = packagePath('examples/host.py')

test("the Python host is under 60 lines, and does a script's work with a model and Cordon's tools", async () => {
  expect(readFileSync(HOST, 'utf8').trimEnd().split('\n').length).toBeLessThan(60)
  const model = await startFakeModel(({ turn, toolResults }) =>
    turn === 0
      ? { toolCalls: [{ name: 'Read', input: { file_path: 'a.txt' } }] }
      : JSON.stringify({ word: /alpha/.exec(toolResults.join())?.[0] }),
  )
  onTestFinished(() => model.close())
  const world = cliWorld({ 'a.txt': 'alpha', 'flow.js': "return agent('Read a.txt', { schema: { type: 'object' } })" })
  // Isolated, and with no site packages.
  const args = ['-IS', HOST, 'run', 'flow.js', '--yes', '--model', 'local']
  const env = { ...world.env, OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: 'dummy' }
  const { stdout } = await promisify(execFile)('python3', args, { cwd: world.project, env })
  expect(JSON.parse(stdout)).toEqual({ word: 'alpha' })
})

// `npm run test:host` has the whole core.
test.each(['schema/retry-says-what-was-wrong', 'script/return-stops-running-agents', 'pipeline/no-barrier'])(
  '%s passes through the Python host',
  async (id) => expect(await testOnce(id, { command: PYTHON_ADAPTER })).toBe(''),
)
