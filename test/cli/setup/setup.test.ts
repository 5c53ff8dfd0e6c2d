import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs'
import { createServer } from 'node:http'
import { type AddressInfo, createServer as createSilentServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { packagePath } from '../../../src/common/locations.js'
import { RUNTIME } from '../../../src/sandbox/runtime.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { bareMachine, CONDA, NPM, REAL_NPM } from './bare-machine.js'

const NODE = `node-${RUNTIME.nodeVersion}`
const ISOLATED_VM = `isolated-vm-${RUNTIME.isolatedVmVersion}`
const TOOLS = { micromamba: CONDA, npm: NPM }
const RUN = ['run', 'w.js', '--backend', 'rehearsal']
const PATIENCE = 90_000

describe('cordon setup', () => {
  test('fetches exact versions outside the project, with scripts off, and only once', async () => {
    const machine = bareMachine(TOOLS)
    const { status, stdout, stderr } = await machine.run(['setup'], { OPENAI_API_KEY: 'dummy' })
    expect(status, stderr).toBe(0)
    expect(stdout).toMatch(
      /^The sandbox works[\s\S]*The wall for --allow-run works[\s\S]*claude +not ready[\s\S]*api +ready/,
    )
    expect(machine.cached()).toEqual([ISOLATED_VM, NODE])
    const [conda, npm] = machine.calls()
    expect(conda).toMatch(
      /^\S+\/runtime\/\.staging-\w+: .* --override-channels --channel conda-forge nodejs=24\.\d+\.\d+$/,
    )
    expect(npm).toMatch(/^\S+\/runtime\/\.staging-\S+: npm ci .*--ignore-scripts/)

    const again = await machine.run(['setup', '--json'])
    expect(JSON.parse(again.stdout).containment).toContain('isolate')
    expect(JSON.parse(again.stdout).wall).toMatchObject({ available: true, bubblewrap: join(machine.bin, 'bwrap') })
    expect([again.stderr, machine.calls().length]).toEqual(['', 2])

    const lockOf = (folder: string) => JSON.parse(readFileSync(join(folder, 'package-lock.json'), 'utf8')).packages
    const { '': _, ...pinned } = lockOf(join(machine.cache, ISOLATED_VM))
    expect(lockOf(packagePath())).toMatchObject(pinned)
    expect(pinned['node_modules/isolated-vm'].integrity).toMatch(/^sha512-/)
  })

  test('the real npm refuses a tarball that is not the pinned one', async () => {
    const folder = tempDir()
    const scripts = { install: `touch ${folder}/ran` }
    writeFiles(folder, { 'package/package.json': JSON.stringify({ name: 'isolated-vm', version: '7.0.2', scripts }) })
    const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder })
    const registry = createServer(({ url = '', headers }, response) => {
      const name = url.slice(1)
      const version = name === 'isolated-vm' ? RUNTIME.isolatedVmVersion : '4.8.4'
      const versions = { [version]: { name, version, dist: { tarball: `http://${headers.host}/${name}.tgz` } } }
      response.end(url.endsWith('.tgz') ? tarball : JSON.stringify({ name, versions }))
    })
    await once(registry.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void registry.close())

    const machine = bareMachine({ micromamba: CONDA, npm: REAL_NPM })
    const { status, stderr } = await machine.run(['setup'], {
      npm_config_registry: `http://127.0.0.1:${(registry.address() as AddressInfo).port}`,
      npm_config_update_notifier: 'false',
      npm_config_fetch_retries: '0',
    })
    expect(stderr).toMatch(/Could not install isolated-vm.*EINTEGRITY[\s\S]*\[setup-failed\]/)
    expect([status, machine.cached(), existsSync(join(folder, 'ran'))]).toEqual([2, [NODE], false])
  })

  test('two at once both succeed, and leave one copy', async () => {
    const arrivals = tempDir()
    const meet = (name: string) =>
      `touch ${arrivals}/${name}-$$; until [ $(ls ${arrivals} | grep -c ${name}) = 2 ]; do sleep 0.05; done`
    const machine = bareMachine({ micromamba: `${meet('conda')}; ${CONDA}`, npm: `${meet('npm')}; ${NPM}` })
    const both = await Promise.all([machine.run(['setup']), machine.run(['setup'])])
    expect(both).toMatchObject([{ status: 0 }, { status: 0 }])
    expect([machine.calls().length, machine.cached()]).toEqual([4, [ISOLATED_VM, NODE]])
  })

  test('with npm alone it takes a pinned Node.js from there, into the same folder', async () => {
    const machine = bareMachine({ npm: `cp package-lock.json "$HOME/lock-$$"; ${NPM}` })
    const { status, stdout, stderr } = await machine.run(RUN)
    expect([status, stdout, machine.cached()], stderr).toEqual([0, '7\n', [ISOLATED_VM, NODE]])
    expect(stderr).toMatch(/^Fetching Node\.js 24\S* from npm \(node-linux-\w+\)/)
    expect(machine.calls()[0]).toMatch(/npm ci .*--ignore-scripts/)
    const locks = readdirSync(machine.home).filter((name) => name.startsWith('lock-'))
    expect(locks.map((name) => readFileSync(join(machine.home, name), 'utf8')).join('\n')).toMatch(
      /"node_modules\/node-linux-\w+":\{"version":"24[\d.]+","integrity":"sha512-/,
    )
  })

  test('a Node.js that does not start here is not kept', async () => {
    const machine = bareMachine({ npm: `${NPM}; rm bin/node; touch bin/node` })
    const { status, stderr } = await machine.run(['setup'])
    expect(stderr).toMatch(/does not start here.*CORDON_NODE/)
    expect([status, machine.cached()]).toEqual([2, []])
  })

  test.each(['closed', 'silent'])(
    'when the registry is %s it asks once, and says how to set up offline',
    async (kind) => {
      let connections = 0
      const registry = createSilentServer((socket) => {
        connections++
        socket.on('error', () => {}).resume()
      })
      await once(registry.listen(0, '127.0.0.1'), 'listening')
      const npm_config_registry = `http://127.0.0.1:${(registry.address() as AddressInfo).port}`
      if (kind === 'closed') registry.close()
      else onTestFinished(() => void registry.close())
      const machine = bareMachine({ npm: REAL_NPM })
      const { status, stderr } = await machine.run(['setup'], {
        npm_config_registry,
        npm_config_update_notifier: 'false',
      })
      expect(stderr).toMatch(/registry does not answer.*with no network.*copy what it fetches into \S+runtime\./)
      expect(machine.calls()).toEqual([
        expect.stringContaining('npm ping'),
        expect.stringMatching(/npm ci .*--offline/),
      ])
      expect([status, machine.cached()]).toEqual([2, []])
      expect(connections).toBeLessThanOrEqual(1)
    },
  )

  test.each([
    ['darwin', 'x64'],
    ['linux', 'riscv64'],
  ])('on %s-%s, for which isolated-vm has no build, it says so and fetches nothing', async (platform, arch) => {
    const machine = bareMachine(TOOLS)
    const pretend = `Object.defineProperties(process, { platform: { value: '${platform}' }, arch: { value: '${arch}' } })`
    writeFiles(machine.home, { 'pretend.cjs': pretend })
    const { status, stderr } = await machine.run(['setup'], { NODE_OPTIONS: `-r ${join(machine.home, 'pretend.cjs')}` })
    expect(stderr).toMatch(new RegExp(`this is ${platform}-${arch}\\. .*compiler.*\\[runtime-missing\\]`))
    expect([status, machine.calls()]).toEqual([2, []])
  })

  test('with no installer it says how to get Node.js 24, and it finds conda by CONDA_EXE', async () => {
    const machine = bareMachine({ conda: CONDA })
    const elsewhere = join(machine.home, 'conda')
    renameSync(join(machine.bin, 'conda'), elsewhere)
    expect(await machine.run(['setup'])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/Install Node\.js 24 .*CORDON_NODE\. \[setup-failed\]\n$/),
    })
    await machine.run(['setup'], { CONDA_EXE: elsewhere })
    expect(machine.cached()).toEqual([NODE])
  })

  test("a download that fails leaves nothing, and shows the tool's reason", async () => {
    const machine = bareMachine({ mamba: `${CONDA}; echo 'no route to host' >&2; exit 1` })
    const { status, stderr } = await machine.run(['setup'])
    expect(stderr).toMatch(/Could not install Node\.js .*: no route to host \[setup-failed\]/)
    expect([status, machine.cached()]).toEqual([2, []])
  })

  test('so does one that is stopped', async () => {
    const machine = bareMachine({ micromamba: `${CONDA}; exec sleep 600` })
    const { child, done } = machine.start(['setup'])
    await vi.waitFor(() => expect(machine.calls()).toHaveLength(1), PATIENCE)
    child.kill('SIGINT')
    expect([(await done).status, machine.cached()]).toEqual([130, []])
  })

  test('replaces what a cleaner has left of the cache', async () => {
    const machine = bareMachine(TOOLS)
    writeFiles(machine.cache, {
      [`${NODE}/bin/node`]: '',
      [`${ISOLATED_VM}/node_modules/isolated-vm/package.json`]: JSON.stringify({ version: RUNTIME.isolatedVmVersion }),
    })
    expect(await machine.run(RUN)).toMatchObject({ status: 2, stderr: expect.stringContaining('`cordon setup`') })
    expect(await machine.run(['setup'])).toMatchObject({ status: 0 })
    expect([machine.calls().length, machine.cached()]).toEqual([2, [ISOLATED_VM, NODE]])
  })
})

describe('first use', () => {
  test('sets up, says what it fetches, and then runs, unless CORDON_NO_SETUP is set', async () => {
    const machine = bareMachine(TOOLS)
    expect(await machine.run(RUN, { CORDON_NO_SETUP: '1' })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/Run `cordon setup`.*\[runtime-missing\]/),
    })
    expect(machine.calls()).toEqual([])

    const { status, stdout, stderr } = await machine.run(RUN)
    expect([status, stdout]).toEqual([0, '7\n'])
    expect(stderr).toMatch(/^Fetching Node\.js 24.* from conda-forge into .*\nFetching isolated-vm .* from npm/)
  })

  test('asks first in a terminal', async () => {
    const machine = bareMachine(TOOLS)
    for (const [key, status, calls] of [
      ['n', 2, 0],
      ['y', 0, 2],
    ] as const) {
      const terminal = machine.terminal(RUN)
      await terminal.waitFor('Fetch now?', terminal.history)
      terminal.press(key)
      expect([await terminal.exitStatus(), machine.calls().length]).toEqual([status, calls])
    }
  })

  test('fetches nothing for a script that the check refuses', async () => {
    const machine = bareMachine(TOOLS)
    writeFiles(machine.project, { 'w.js': 'return (' })
    expect(await machine.run(RUN)).toMatchObject({ status: 2, stderr: expect.stringMatching(/^w\.js:1:9/) })
    expect(machine.calls()).toEqual([])
  })
})
