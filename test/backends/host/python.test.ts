import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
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
  const args = ['-IS', HOST, 'run', 'flow.js', '--yes', '--json', '--model', 'local']
  const env = { ...world.env, OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: 'dummy' }
  const { stdout } = await promisify(execFile)('python3', args, { cwd: world.project, env })
  expect(JSON.parse(stdout)).toEqual({ word: 'alpha' })
})

test('a Python host that is killed leaves a run that another one resumes', async () => {
  const world = cliWorld({ 'flow.js': "return [await agent('one'), await agent('two')]" })
  const program = `import json, os, sys; sys.path.insert(0, os.path.dirname(sys.argv[1])); import host
def agent(job, ask):
    if sys.argv[2] == "run" and job["request"]["prompt"] == "two": os.kill(os.getpid(), 9)
    return {"text": sys.argv[2]}
print(json.dumps(host.run([*sys.argv[2:], "--yes"], agent)["result"]))`
  // Cordon shares the host's standard error, so each of these settles only once Cordon has exited too.
  const host = (...args) =>
    promisify(execFile)('python3', ['-Bc', program, HOST, ...args], { cwd: world.project, env: world.env })
  await expect(host('run', 'flow.js')).rejects.toMatchObject({ signal: 'SIGKILL' })
  expect(JSON.parse((await world.run(['runs', '--json'])).stdout)).toMatchObject([{ status: 'stopped' }])
  expect(JSON.parse((await host('resume', 'last')).stdout)).toEqual(['run', 'resume'])
})

// `npm run test:host` has the whole core.
test.each(['schema/retry-says-what-was-wrong', 'script/return-stops-running-agents', 'pipeline/no-barrier'])(
  '%s passes through the Python host',
  async (id) => expect(await testOnce(id, { command: PYTHON_ADAPTER })).toBe(''),
)
