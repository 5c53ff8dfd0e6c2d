import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { afterAll, beforeAll, expect } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld, writeFiles } from '../support/cli.js'
import { install, nodeOf, output, publish } from './install.js'

export const INSTALLING = { timeout: 600_000 }
/** What each host in ./hosts prints. */
export const GREETED = { status: 'completed', result: 'hello', guide: true }

/** Packs Cordon before a file's tests, and removes every install after them. */
export function packForTests() {
  let folder
  const published = {}
  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-package-')))
    Object.assign(published, await publish(folder))
  })
  afterAll(() => rmSync(folder, { recursive: true, force: true }))

  /** Installs Cordon in a new project, beside the hosts. */
  async function projectWith(source: 'tarball' | 'git', major: number, npm10 = false) {
    const project = mkdtempSync(join(folder, 'project-'))
    await install(project, published[source], { node: nodeOf(major), npm10 })
    cpSync(packagePath('test/package/hosts'), project, { recursive: true })
    return project
  }
  return { published, projectWith }
}

/** Runs programs as a user of that Node.js would. On 24 they get no runtime but what npm installed. */
export function userOf(project, major) {
  const { env, home } = cliWorld()
  const alone = major === 24 && { XDG_CACHE_HOME: home, CORDON_NODE: '', CORDON_NO_SETUP: '1' }
  const options = { cwd: project, env: { ...env, ...alone, PATH: [dirname(nodeOf(major)), env.PATH].join(delimiter) } }
  return async (program, ...args) => JSON.parse(await output(program, args, options))
}

export async function expectCliAndLibraryToRun(project, major) {
  const run = userOf(project, major)
  expect(await run('node', '-p', 'parseInt(process.versions.node)')).toBe(major)
  writeFiles(project, { 'flow.js': "return [await agent('Greet', { schema: { type: 'integer' } }), args]" })
  const flags = ['--args', '"given"', '--command', 'echo 7', '--yes']
  expect(await run('node_modules/.bin/cordon', 'run', 'flow.js', ...flags)).toEqual([7, 'given'])
  expect(await run('node', 'host.mjs')).toMatchObject(GREETED)
}
