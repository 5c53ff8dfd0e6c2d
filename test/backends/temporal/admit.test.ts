import { spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { folderFor } from '../../../src/backends/temporal/serve.js'
import { type RemoteRequest, remoteRequest, unpack } from '../../../src/backends/temporal/wire.js'
import { packagePath } from '../../../src/common/locations.js'
import { cliWorld, tempDir } from '../../support/cli.js'
import { freePort } from '../../support/fleet.mjs'
import { makeRepository } from '../../support/repository.js'

const REQUEST: RemoteRequest = {
  ...{ version: 1, prompt: 'Hello', tools: ['Read'], policy: { allow: 'read', network: false } },
  ...{ runId: 'run', agentId: 0, try: 1, tryId: 'try' },
}

test("no request leads out of the worker's folder", async () => {
  const { cwd, head } = makeRepository({ 'own/inner/a': '', 'other/a': '' })
  const own = join(cwd, 'own')
  symlinkSync(tempDir(), join(own, 'link'))
  expect(await folderFor({ ...REQUEST, head, subfolder: 'own/inner' }, own)).toBe(join(own, 'inner'))
  expect(await folderFor({ ...REQUEST, subfolder: '..' }, own)).toBe(own)
  for (const subfolder of ['', 'other', '..', 'own/../..', tempDir(), 'own/link', 'own/missing']) {
    await expect(folderFor({ ...REQUEST, head, subfolder }, own)).rejects.toMatchObject({ kind: 'setup' })
  }
})

test('a request carries no key but the known ones, and anything else is refused', async () => {
  const read = (message: unknown) => unpack(gzipSync(JSON.stringify(message)), remoteRequest, 'The request')
  expect(await read({ ...REQUEST, cwd: '/', command: 'true', askableTools: ['Bash'] })).toEqual(REQUEST)
  const refusals = [
    () => read({ ...REQUEST, version: 3 }),
    () => read({ ...REQUEST, version: 2, policy: { ...REQUEST.policy, laterRestriction: true } }),
    () => read({ ...REQUEST, head: '--help' }),
    () => read(null),
    () => unpack({ prompt: 'not packed' }, remoteRequest, 'The request'),
    () => unpack(gzipSync(Buffer.alloc(65 << 20, ' ')), remoteRequest, 'The request'),
  ]
  for (const refusal of refusals) await expect(refusal()).rejects.toThrow('The request is not valid')
})

test('a worker refuses to start with no server, or with itself as its back end', async () => {
  const world = cliWorld()
  const env = { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` }
  const start = (backend: string) => world.run(['worker', '--backend', backend], { env })
  expect(await start('rehearsal')).toMatchObject({ status: 2, stderr: expect.stringContaining(env.TEMPORAL_ADDRESS) })
  expect(await start('temporal')).toMatchObject({ status: 2, stderr: expect.stringContaining('[usage]') })
})

test('without the SDK, both a run and a worker say what to install', () => {
  const copy = tempDir()
  for (const name of ['dist', 'package.json']) cpSync(packagePath(name), join(copy, name), { recursive: true })
  mkdirSync(join(copy, 'node_modules'))
  for (const name of readdirSync(packagePath('node_modules')).filter((each) => each !== '@temporalio')) {
    symlinkSync(packagePath('node_modules', name), join(copy, 'node_modules', name))
  }
  const { env, project } = cliWorld({ 'flow.js': 'return 1' })
  for (const args of ['run flow.js --yes --backend temporal', 'worker --backend rehearsal']) {
    const command = [join(copy, 'dist/cordon.js'), ...args.split(' ')]
    const { status, stderr } = spawnSync(process.execPath, command, { env, cwd: project, encoding: 'utf8' })
    expect(stderr).toMatch(/npm install @temporalio\/activity .*\[temporal-sdk-missing\]/)
    expect(status).toBe(2)
  }
})
