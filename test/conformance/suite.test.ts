import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { SIZES } from '../../src/common/sizes.js'
import { parseCase } from '../../src/conformance/case.js'
import { ABILITIES, AREAS } from '../../src/conformance/protocol.js'
import { loadSuite, parseExpectedFailures, selectCases } from '../../src/conformance/run-suite.js'
import { DEFAULT_LIMITS } from '../../src/contract/limits.js'
import { BUILT_INS } from '../../src/sandbox/built-ins.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { caseNamed, SUITE } from './support.js'

const read = (path: string) => readFileSync(packagePath(path), 'utf8')

describe('the cases and the documents', () => {
  const spec = read('docs/spec.md')

  it('give each clause a case, and each case a clause of its own area', () => {
    const clauses = [...spec.matchAll(/^\*\*(\d+\.\d+)\*\* \((\w+)\)/gm)].map(([, clause, area]) => `${clause} ${area}`)
    expect(clauses).toEqual([...new Set(SUITE.cases.map(({ clause, area }) => `${clause} ${area}`))])
  })

  it('keep every id that was ever published, and list each new one', () => {
    const listed = read('fixtures/conformance/ids.txt').trim().split(/\s+/)
    expect(SUITE.cases.map(({ id }) => id).sort()).toEqual(listed)
  })

  it('state each limit and size', () => {
    const sizes = Object.entries(SIZES).filter(([name]) => name !== 'messageBytes')
    const unstated = [...Object.entries(DEFAULT_LIMITS), ...sizes].filter(
      ([, value]) => !spec.includes(`| ${value.toLocaleString('en')} `),
    )
    expect(unstated).toEqual([])
  })

  it('name the built-ins that a script has, and no others', () => {
    const [table = ''] = /^\| Kind \| Names \|\n(\|.*\n)+/m.exec(spec) ?? []
    expect([...table.matchAll(/`(\w+)`/g)].map(([, name]) => name).sort()).toEqual(BUILT_INS.toSorted())
  })

  it.each([...AREAS, ...ABILITIES])('use and explain the feature %s', (feature) => {
    expect(SUITE.cases.flatMap(({ features }) => features)).toContain(feature)
    expect(read('docs/conformance.md')).toContain(`| \`${feature}\` |`)
  })

  it("ask for Cordon's options and report only in its own area", () => {
    const shared = SUITE.cases.filter(({ area }) => area !== 'cordon')
    const asking = shared.filter(({ runs }) => runs.some((run) => run.expect.report || Object.keys(run.options).length))
    expect(asking.map(({ id }) => id)).toEqual([])
  })

  it('ask of a shared message only words that the case itself supplied', () => {
    const foreign = SUITE.cases
      .filter(({ area }) => area !== 'cordon')
      .flatMap(({ id, runs }) => {
        const supplied = JSON.stringify(runs.map(({ script, files }) => [script, files]))
        const expected = JSON.stringify(runs.map((run) => run.expect))
        const asked = [...expected.matchAll(/"(?:\$includes|message|feedback)":"(.*?)"/g)].map(([, words]) => words)
        return asked.filter((words) => !supplied.includes(words)).map((words) => `${id}: ${words}`)
      })
    expect(foreign).toEqual([])
  })

  it.each(AREAS)('give scores in %s that fit the cases, and the lists of what each peer fails', (area) => {
    const cases = SUITE.cases.filter((each) => each.area === area)
    const [, row = ''] = new RegExp(`^\\| ${area} \\|(.*)\\|$`, 'm').exec(read('docs/conformance.md')) ?? []
    const [total, ...scores] = row.split('|').map((cell) => cell.split('/').map(Number))
    const listed = ['claude-code', 'pi-subagents'].map((peer) =>
      parseExpectedFailures(read(`fixtures/conformance/adapters/${peer}.failures.txt`), peer, SUITE.cases),
    )
    expect(total).toEqual([cases.length])
    expect(scores.map(([passed = 0, failed = 0, skipped = 0]) => [passed + failed + skipped, failed])).toEqual(
      [new Set(), ...listed].map((ids) => [cases.length, cases.filter(({ id }) => ids.has(id)).length]),
    )
  })

  it('hold a good example of a case', () => {
    const [, example = ''] = /```js\n(\/\*---\n.*?)```/s.exec(read('docs/conformance.md')) ?? []
    expect(parseCase('resume/pipeline-out-of-order', example)).toEqual(caseNamed('resume/pipeline-out-of-order'))
  })
})

describe('a case file', () => {
  const HEAD = "description: Some case\nclause: '1.1'\nfeatures: [core]\n"
  const parse = (yaml: string) => parseCase('some/case', `/*---\n${HEAD}${yaml}\n---*/\nreturn 1\n`)

  it('is the same with a BOM and CRLF line ends', () => {
    const ids = ['script/shebang', 'script/crlf', 'check/size-at-limit-runs', 'sugar/workflow-by-name']
    const files = ['suite.json', ...ids.map((id) => `cases/${id}.js`)]
    const resaved = (file: string) => `\ufeff${read(`fixtures/conformance/${file}`).replace(/\r?\n/g, '\r\n')}`
    const folder = tempDir()
    writeFiles(folder, Object.fromEntries(files.map((file) => [file, resaved(file)])))
    expect(loadSuite(folder)).toEqual({ version: SUITE.version, cases: ids.toSorted(byPlace).map(caseNamed) })
  })

  const byPlace = (a: string, b: string) => SUITE.cases.indexOf(caseNamed(a)) - SUITE.cases.indexOf(caseNamed(b))

  it.each([
    ['expect: { result: 1, clals: [A] }', 'clals'],
    ['expect: { calls: [A] }', 'needs a `result`'],
    ['agents: { A: { does: sleep } }\nexpect: { result: 1 }', 'agents.A'],
    ['expect: { result: [', 'line 4'],
  ])('is refused for %s', (yaml, reason) => {
    expect(() => parse(yaml)).toThrow(new RegExp(`some/case cannot be read.*${reason}`, 's'))
  })

  it('needs front matter', () => {
    expect(() => parseCase('bare', 'return 1')).toThrow('must start with YAML')
  })

  it('hands its script and limits on to a resume, and not its args', () => {
    const { runs } = parse(
      'args: 1\nlimits: { agents: 2 }\nexpect: { result: 1 }\nresumes: [{ expect: { result: 1 } }]',
    )
    expect(runs[1]).toMatchObject({ script: runs[0]?.script, limits: { concurrency: 16, agents: 2 } })
    expect(runs[1]).not.toHaveProperty('args')
  })
})

describe('filters', () => {
  const select = (names: string[], features: string[] = []) =>
    selectCases(SUITE.cases, { names, features }).map(({ id }) => id)

  it.each(['no-barrier', 'PIPELINE/No-Barrier', 'x/cases/pipeline/no-barrier.js', 'cases\\pipeline\\no-barrier.js'])(
    'find a case by %s',
    (name) => expect(select([name])).toEqual(['pipeline/no-barrier']),
  )

  it('take a whole clause number, and list a case once', () => {
    expect(select(['1.10', 'script/bom'])).toEqual(['script/bom', 'script/crlf', 'script/shebang'])
    expect(select(['1.1'])).not.toContain('script/bom')
  })

  it('take any of the features, and then any of the names', () => {
    expect(select([], ['Kill', 'activity'])).toHaveLength(4)
    expect(select(['journal'], ['kill'])).toEqual(['resume/torn-journal'])
  })

  it('refuse what matches nothing', () => {
    expect(() => select(['no-barrier', 'nonsense'])).toThrow('No case matches "nonsense"')
    expect(() => select([], ['cores'])).toThrow('There is no feature "cores"')
  })
})

describe('a list of expected failures', () => {
  it('may have comments, blank lines, a BOM, any line ends and capitals', () => {
    const ids = parseExpectedFailures('\ufeffscript/bom # why\r\n\r\n# note\r  Script/CRLF\r\n', 'x.txt', SUITE.cases)
    expect([...ids]).toEqual(['script/bom', 'script/crlf'])
  })

  it('may not name a case that is not there', () => {
    expect(() => parseExpectedFailures('script/bom\nbom\n', 'x.txt', SUITE.cases)).toThrow('x.txt:2: there is no case')
  })
})
