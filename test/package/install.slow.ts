// The ways to install that install.test.ts leaves out.
import { cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import which from 'which'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { BUN, nodeOf, npmEnvironment, output } from './install.js'
import { expectCliAndLibraryToRun, INSTALLING, packForTests } from './user.js'

const { published, projectWith } = packForTests()

test.each([
  ['tarball', 20],
  ['tarball', 22],
  ['git', 20],
  ['git', 24],
])(
  'from %s on Node.js %i with its own npm, the CLI and the library run a script',
  INSTALLING,
  async (source, major) => {
    await expectCliAndLibraryToRun(await projectWith(source, major), major)
  },
)

test('from git on Node.js 20 with npm 10, the CLI and the library run a script', INSTALLING, async () => {
  await expectCliAndLibraryToRun(await projectWith('git', 20, true), 20)
})

const COUNT_LINES = `export const meta = { name: 'count', description: 'Count the lines of some files' }
phase('Count')
const counts = await parallel(['a.txt', 'b.txt'].map(file => () => agent('Count ' + file, { model: 'local' })))
return counts.map(Number)`

/** An environment with an empty cache, the operator's registry, and on PATH only Node.js 20, npm and the shell that npm needs. */
function bareEnvironment({ root, home, cordonHome }) {
  const bin = join(root, 'bin')
  mkdirSync(bin)
  for (const [name, program] of Object.entries({ node: nodeOf(20), npm: which.sync('npm'), sh: '/bin/sh' }))
    symlinkSync(realpathSync(program), join(bin, name))
  const forNpm = Object.entries(npmEnvironment(nodeOf(20))).filter(([name]) => /^npm_config_|_proxy$|_CERT/i.test(name))
  return {
    npm_config_userconfig: join(homedir(), '.npmrc'),
    npm_config_cache: join(homedir(), '.npm'),
    ...Object.fromEntries(forNpm),
    ...{ PATH: bin, HOME: home, CORDON_HOME: cordonHome, XDG_CACHE_HOME: join(root, 'cache') },
  }
}

test(
  'with only Node.js 20 and npm, the tarball sets itself up and serves hosts in Node.js, Bun and Python',
  INSTALLING,
  async () => {
    const world = cliWorld({
      'package.json': '{ "private": true }',
      'count.js': COUNT_LINES,
      'a.txt': 'sheep\n',
      'b.txt': 'sheep\nsheep\n',
    })
    const model = await startFakeModel(({ userText, toolResults: [read] }) => {
      if (read !== undefined) return String(read.match(/sheep/g).length)
      return { toolCalls: [{ name: 'Read', input: { file_path: /Count (\w\.txt)/.exec(userText)[1] } }] }
    })
    onTestFinished(() => model.close())
    const env = { ...bareEnvironment(world), OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: 'dummy' }
    const run = (program, ...args) => output(program, args, { cwd: world.project, env })
    await run('npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', published.tarball)
    cpSync(packagePath('test/package/hosts/journaled.mjs'), join(world.project, 'host.mjs'))

    const runtime = join(env.XDG_CACHE_HOME, 'cordon/runtime')
    for (const host of ['node', BUN]) {
      const { node, first, resumed } = JSON.parse(await run(host, 'host.mjs', 'count.js', model.url, '{}'))
      expect(first).toMatchObject({ status: 'completed', result: [1, 2] })
      expect(resumed).toMatchObject({ result: [1, 2], agents: { reused: 2 } })
      expect(node).toMatch(new RegExp(`^${runtime}/node-24`))
      expect(readdirSync(join(node, '../..'))).toEqual(['LICENSE', 'bin'])
    }

    const python = await output('python3', ['-c', 'import sys; print(sys.executable)'], { cwd: world.project })
    const counted = await run(python.trim(), 'node_modules/cordon/examples/host.py', 'run', 'count.js', '--yes')
    expect(JSON.parse(counted)).toEqual([1, 2])
    const rehearsed = await run('node_modules/.bin/cordon', 'run', '/audit', '--backend', 'rehearsal', '--json')
    expect(JSON.parse(rehearsed).status).toBe('completed')
  },
)
