import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { cliWorld } from '../support/cli.js'
import { program, SUITE } from './support.js'

const engine = (...command: Parameters<typeof program>) => [
  '--timeout=100',
  `--engine=${program(...command)
    .map((word) => `'${word}'`)
    .join(' ')}`,
]

it('tests Cordon when no engine is named', async () => {
  const { status, stdout } = await cliWorld().run(['conformance', 'no-barrier', '--json', '--timeout=100'])
  expect(status).toBe(0)
  expect(JSON.parse(stdout)).toMatchObject({
    ...{ ok: true, suite: SUITE.version, passed: 1, failed: 0, skipped: 0, engine: { name: 'cordon' } },
    cases: [{ id: 'pipeline/no-barrier', clause: '7.2', area: 'core', status: 'passed', reasons: [] }],
  })
})

it("traces one case's messages, and no more than one", async () => {
  const trace = (name) => cliWorld().run(['conformance', name, '--trace', '--json', ...engine('toy/main.mjs')])
  const { stdout, stderr } = await trace('agent/resolves-to-text')
  expect(JSON.parse(stdout).passed).toBe(1)
  const said = [...stderr.matchAll(/^(\w+): +(.*)$/gm)].map(([, from, line]) => `${from} ${JSON.parse(line).type}`)
  expect(said).toEqual(['adapter hello', 'runner run', 'adapter call', 'runner answer', 'adapter end'])
  expect(await trace('pipeline/')).toMatchObject({ status: 2, stderr: expect.stringContaining('shows one case') })
})

it('tests another engine with no sandbox runtime, and reports to a person and as JUnit', async () => {
  const world = cliWorld({ 'known.txt': '\ufeffscript/bom\r\nparallel/empty\r\nparallel/checks-before-it-starts\r\n' })
  const cache = join(world.root, 'empty-cache')
  const names = ['script/strict-mode', 'parallel/empty', 'parallel/nests', 'checks-before', 'console-logs']
  const flags = ['--expected-failures=known.txt', '--junit=out/report.xml', ...engine('toy/main.mjs', 'sloppy-mode')]
  const env = { XDG_CACHE_HOME: cache, CORDON_NODE: join(cache, 'node') }
  const { status, stdout, stderr } = await world.run(['conformance', ...names, ...flags], { env })
  expect([status, stderr, existsSync(cache)]).toEqual([1, '', false])
  expect(stdout.replace(/[\d.]+ s\n/, '… s\n')).toMatchInlineSnapshot(`
    "FAILED script/strict-mode (clause 1.1, core)
      The body is strict code, so assigning to an undeclared name throws.
      result: expected "ReferenceError", got "sloppy"

    PASSED parallel/empty
      It is listed as an expected failure. Take it off the list.

    toy 1, suite 2.0.0, 5 cases in … s
                  passed  failed skipped
    core               2       2       0
    sugar              0       0       1
    all                2       2       1
    Expected failures: 1 of 2.
    Skipped, as the adapter does not declare: sugar, logs.
    "
  `)
  const xml = readFileSync(join(world.project, 'out/report.xml'), 'utf8')
  expect(xml.replace(/ time="[\d.]+"/g, '')).toMatchInlineSnapshot(`
    "<?xml version="1.0" encoding="UTF-8"?>
    <testsuites name="toy, conformance suite 2.0.0" tests="5" failures="2" errors="0" skipped="2">
      <testsuite name="core" tests="4" failures="2" errors="0" skipped="1">
        <testcase classname="core" name="script/strict-mode"><failure message="result: expected &#34;ReferenceError&#34;, got &#34;sloppy&#34;">Clause 1.1. The body is strict code, so assigning to an undeclared name throws.&#10;result: expected &#34;ReferenceError&#34;, got &#34;sloppy&#34;</failure></testcase>
        <testcase classname="core" name="parallel/empty"><failure message="Expected to fail, and passed.">Clause 6.1. No thunks give an empty array.&#10;Expected to fail, and passed.</failure></testcase>
        <testcase classname="core" name="parallel/nests"/>
        <testcase classname="core" name="parallel/checks-before-it-starts"><skipped message="Expected to fail, and failed.">Clause 6.3. One item that is no function keeps the thunks before it from being called.&#10;Expected to fail, and failed.&#10;result: expected [&#34;threw&#34;,false], got [true,null]</skipped></testcase>
      </testsuite>
      <testsuite name="sugar" tests="1" failures="0" errors="0" skipped="1">
        <testcase classname="sugar" name="sugar/console-logs"><skipped message="needs sugar, logs">Clause 13.2. \`console.log\` goes to the same log, with its arguments joined by spaces.&#10;needs sugar, logs</skipped></testcase>
      </testsuite>
    </testsuites>
    "
  `)
})

it("keeps an engine's words as text in every report", async () => {
  const world = cliWorld()
  const flags = ['--junit=report.xml', ...engine('unruly-adapter.mjs', 'sends-markup')]
  const { stdout } = await world.run(['conformance', 'for-await', ...flags])
  expect(stdout).toContain('\\u009b2J\\u202e</failure>')
  expect(readFileSync(join(world.project, 'report.xml'), 'utf8')).toContain(
    '\\u009b2J\\u202e&#60;/failure&#62;]]&#62;&#38;\\&#34;\ufffd',
  )
})

it('says why a run in which every case is skipped does not pass', async () => {
  const { status, stdout } = await cliWorld().run(['conformance', 'console-logs', ...engine('toy/main.mjs')])
  expect([status, stdout]).toEqual([1, expect.stringContaining('Every case was skipped')])
})

it('lists cases as data, with the scripts that an engine gets', async () => {
  const { stdout } = await cliWorld().run(['conformance', '--list', '--json', '--feature=kill'])
  const killing = SUITE.cases.filter(({ features }) => features.includes('kill'))
  expect(JSON.parse(stdout)).toEqual({ suite: SUITE.version, cases: killing })
})

it('refuses a wrong list of expected failures before it starts the engine', async () => {
  const world = cliWorld({ 'known.txt': 'script/boom\n' })
  const { status, stderr } = await world.run(['conformance', '--expected-failures=known.txt', '--engine=touch started'])
  expect([status, existsSync(join(world.project, 'started'))]).toEqual([2, false])
  expect(stderr).toContain('known.txt:1: there is no case "script/boom"')
})

it('ends the engine on Ctrl+C, and gives no report', async () => {
  const world = cliWorld()
  const pidFile = join(world.project, 'pid')
  const command = '--engine=echo $$ > draft; mv draft pid; exec sleep 600'
  const { child, done } = world.start(['conformance', '--timeout=100', command])
  await expect.poll(() => existsSync(pidFile), { timeout: 100_000 }).toBe(true)
  child.kill('SIGINT')
  expect(await done).toMatchObject({ status: 130, stdout: '' })
  expect(() => process.kill(Number(readFileSync(pidFile, 'utf8')), 0)).toThrow('ESRCH')
})
