import { cpSync, readFileSync, symlinkSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { dirname, join } from 'node:path'
import { build } from 'esbuild'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { ENTRY_POINTS } from '../../scripts/entry-points.mjs'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld, writeFiles } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { npmEnvironment, output, TOOLS } from './install.js'
import { expectCliAndLibraryToRun, GREETED, INSTALLING, packForTests, userOf } from './user.js'

const { published, projectWith } = packForTests()

// Node.js 20 and 22 get the same files, since npm passes over isolated-vm on both. install.slow.ts installs on each.
const projects = {}

describe.each([20, 22, 24])('the tarball on Node.js %i', (major) => {
  let project
  beforeAll(async () => {
    const installer = major === 24 ? 24 : 20
    project = projects[installer] ??= await projectWith('tarball', installer, installer === 20)
  }, INSTALLING.timeout)

  test('the CLI and an ES module run a script', () => expectCliAndLibraryToRun(project, major))

  test('CommonJS runs a script', async () => {
    expect(await userOf(project, major)('node', 'host.cjs')).toMatchObject(GREETED)
  })

  test.each([
    ['esm', 'bundle.mjs'],
    ['cjs', 'bundle.cjs'],
  ])('an esbuild bundle in %s runs a script', async (format, outfile) => {
    const options = { bundle: true, platform: 'node', external: ['cordon'], absWorkingDir: project }
    await build({ ...options, entryPoints: ['host.mjs'], format, outfile })
    expect(await userOf(project, major)('node', outfile)).toMatchObject(GREETED)
  })

  if (major === 20) testWhatNeedsOneInstall(() => project)
})

function testWhatNeedsOneInstall(installed) {
  test('the host in docs/start-embedding.md has under 40 lines, and runs what its model asks once the user agrees', async () => {
    const host = /```js\n(.*?)```/s.exec(readFileSync(packagePath('docs/start-embedding.md'), 'utf8'))[1]
    expect(host.trimEnd().split('\n').length).toBeLessThan(40)
    writeFiles(installed(), { 'documented.mjs': host })
    const input = {
      script: "return (await agent('Count ' + args.what, { schema: { type: 'integer' } })) + 1",
      args: '{"what":"sheep"}',
    }
    const model = await startFakeModel(({ tools, toolResults, userText }) => {
      if (userText.startsWith('Count sheep')) return '41'
      if (tools.length === 0) return 'I have no tool.'
      return toolResults[0] ?? { toolCalls: [{ name: 'run_workflow', input }] }
    })
    onTestFinished(() => model.close())
    const env = { OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: 'dummy-key', MODEL: 'local' }
    const program = [process.execPath, join(installed(), 'documented.mjs')]
    const ask = async (text, input) => (await cliWorld().run([text], { program, env, input })).stdout

    expect(JSON.parse(await ask('ultracode: count', 'y\n'))).toMatchObject({ status: 'completed', result: 42 })
    expect(JSON.parse(await ask('ultracode: count', 'n\n'))).toMatchObject({ error: { code: 'not-approved' } })
    expect(await ask('count', '')).toBe('I have no tool.\n')
  })

  test("a strict TypeScript host compiles as either kind of module, with Cordon's declarations checked", async () => {
    const cwd = installed()
    for (const copy of ['typed.mts', 'typed.cts']) cpSync(join(cwd, 'typed.ts'), join(cwd, copy))
    symlinkSync(packagePath('node_modules/@types'), join(cwd, 'type-roots'))
    const flags =
      '--noEmit --strict --module node16 --lib es2022 --typeRoots type-roots --types node typed.mts typed.cts'
    expect(await output(packagePath('node_modules/.bin/tsc'), flags.split(' '), { cwd })).toBe('')
  })

  test('the examples, the conformance suite and the schemas are there', async () => {
    const run = userOf(installed(), 20)
    const rehearsed = await run('node_modules/.bin/cordon', 'run', '/audit', '--backend', 'rehearsal', '--json')
    expect(rehearsed.status).toBe('completed')
    expect(await run('node', '-p', "JSON.stringify(require('cordon/schemas/event.json').title)")).toBe('RunEvent')
    expect(published.files).toContain('fixtures/conformance/suite.json')
  })

  test('the shipped code uses each dependency, and loads no other package', () => {
    const root = join(installed(), 'node_modules/cordon')
    const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
    const code = published.files.filter((file) => /^dist\/.*\.(js|ts)$/.test(file) && !file.startsWith('dist/sandbox/'))
    const IMPORT = /(?:^(?:import|export|\}) [^\n"']*from |\bimport\(|meta\.url\)\()["']((?:@[\w-]+\/)?\w[\w:.-]*)/gm
    const loaded = code.flatMap((file) =>
      [...readFileSync(join(root, file), 'utf8').matchAll(IMPORT)].map(([, name]) => name),
    )
    const needed = [...new Set(loaded)].filter((name) => !isBuiltin(name) && !(name in peerDependencies))
    expect(needed.filter((name) => !(name in dependencies))).toEqual([])
    const bundled = readFileSync(join(root, 'dist/LICENCES.txt'), 'utf8').split(/\s+/)
    expect(Object.keys(dependencies).filter((name) => ![...needed, ...bundled].includes(name))).toEqual([])
  })
}

test('the tarball holds only what users need', () => {
  const NEEDED =
    /^(dist\/.*\.(c?js|d\.c?ts|json)|dist\/LICENCES\.txt|docs\/[\w-]+\.md|docs\/progress\.png|examples\/host\.py|fixtures\/(conformance|workflows)\/.*|schemas\/.*\.json|[A-Z]+(\.md)?|package\.json)$/
  expect(published.files).toContain('docs/progress.png')
  expect(published.files.filter((file) => !NEEDED.test(file))).toEqual([])
  expect(published.files.filter((file) => /^dist\/types\/(cli|mcp)\//.test(file))).toEqual([])
})

test('publint and arethetypeswrong find nothing', async () => {
  const options = { cwd: dirname(published.tarball), env: { ...npmEnvironment(process.execPath), NO_COLOR: '1' } }
  expect(await output(join(TOOLS, '.bin/publint'), ['--strict', published.tarball], options)).not.toMatch(
    /Warnings|Errors/,
  )
  const backends = Object.keys(ENTRY_POINTS).filter((name) => name.startsWith('backends/'))
  const args = [published.tarball, '--no-definitely-typed', '--include-entrypoints', ...backends]
  expect(await output(join(TOOLS, '.bin/attw'), args, options)).toContain('No problems found')
})

test.each(['.', 'test/third-party', 'test/peers'])('the lock file in %s names no registry', (place) => {
  const { packages } = JSON.parse(readFileSync(packagePath(place, 'package-lock.json'), 'utf8'))
  expect(Object.values(packages).flatMap(({ resolved }) => resolved ?? [])).toEqual([])
})
