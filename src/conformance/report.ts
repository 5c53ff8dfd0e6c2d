import { count, printable, printableLine } from '../common/text.js'
import type { Case } from './case.js'
import type { Hello } from './protocol.js'
import { AREAS, type Area } from './protocol.js'

export interface CaseResult extends Pick<Case, 'id' | 'description' | 'clause' | 'area' | 'features'> {
  status: 'passed' | 'failed' | 'skipped'
  /** Why it failed or was skipped. Text in it comes from the engine. */
  reasons: string[]
  /** It is on the list of expected failures. */
  expectedToFail: boolean
  durationMs: number
}

/** `failed` counts expected failures too. */
type Tally = Record<CaseResult['status'], number>

/** What `cordon conformance --json` prints. */
export interface Report extends Tally {
  /** The engine works, some case ran, and every case that ran did as expected. */
  ok: boolean
  /** The suite's version. */
  suite: string
  /** Absent when the adapter never said hello. */
  engine?: Pick<Hello, 'name' | 'version' | 'features'>
  /** Why no case was run at all. */
  fault?: string
  areas: Partial<Record<Area, Tally>>
  cases: CaseResult[]
  durationMs: number
}

/** A failure that is not on the list, or a pass that is. */
export function isSurprise({ status, expectedToFail }: CaseResult): boolean {
  return status === (expectedToFail ? 'passed' : 'failed')
}

function tally(results: CaseResult[]): Tally {
  const counts = { passed: 0, failed: 0, skipped: 0 }
  for (const { status } of results) counts[status]++
  return counts
}

export function summarize(run: {
  suite: string
  hello?: Hello
  fault?: string
  results: CaseResult[]
  durationMs: number
}): Report {
  const { suite, hello, fault, results, durationMs } = run
  const total = tally(results)
  const areas = AREAS.map((area) => [area, results.filter((result) => result.area === area)] as const)
  return {
    ok: fault === undefined && total.skipped < results.length && !results.some(isSurprise),
    suite,
    engine: hello && { name: hello.name, version: hello.version, features: hello.features },
    fault,
    ...total,
    areas: Object.fromEntries(areas.filter(([, some]) => some.length > 0).map(([area, some]) => [area, tally(some)])),
    cases: results,
    durationMs,
  }
}

const WIDEST = 1000

function renderSurprise({ id, clause, area, description, status, reasons }: CaseResult): string[] {
  if (status === 'passed') return [`PASSED ${id}`, '  It is listed as an expected failure. Take it off the list.', '']
  const details = reasons.map((reason) => `  ${printableLine(reason, WIDEST)}`)
  return [`FAILED ${id} (clause ${clause}, ${area})`, `  ${description}`, ...details, '']
}

function renderRow(name: string, cells: Record<keyof Tally, number | string>): string {
  return name.padEnd(12) + [cells.passed, cells.failed, cells.skipped].map((cell) => `${cell}`.padStart(8)).join('')
}

/** The report for a person: each surprise, in the order of the clauses, and then the scores. */
export function renderText(report: Report): string {
  const { engine, fault, cases } = report
  const name = engine ? printableLine(`${engine.name} ${engine.version}`) : 'An engine that did not start'
  const expected = cases.filter((each) => each.status === 'failed' && each.expectedToFail).length
  const undeclared = new Set(
    cases
      .flatMap((each) => (each.status === 'skipped' ? each.features : []))
      .filter((feature) => feature !== 'core' && !engine?.features.includes(feature)),
  )
  return [
    ...(fault === undefined
      ? cases.filter(isSurprise).flatMap(renderSurprise)
      : [
          `No case was run. ${printableLine(fault, WIDEST)}`,
          "The adapter protocol is in Cordon's docs/conformance.md.",
          '',
        ]),
    `${name}, suite ${report.suite}, ${count(cases.length, 'case')} in ${(report.durationMs / 1000).toFixed(1)} s`,
    renderRow('', { passed: 'passed', failed: 'failed', skipped: 'skipped' }),
    ...Object.entries(report.areas).map(([area, counts]) => renderRow(area, counts)),
    renderRow('all', report),
    ...(expected > 0 ? [`Expected failures: ${expected} of ${report.failed}.`] : []),
    ...(undeclared.size > 0 ? [`Skipped, as the adapter does not declare: ${[...undeclared].join(', ')}.`] : []),
    ...(report.skipped === cases.length ? ['Every case was skipped, which is no pass.'] : []),
  ].join('\n')
}

/** XML has no way to write a control character, a lone surrogate or a non-character, so they are spelt out or replaced. */
function escapeXml(text: string): string {
  return printable(text)
    .replace(/[\p{Surrogate}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"\n]/g, (char) => `&#${char.charCodeAt(0)};`)
}

/** JUnit has no expected failure, so one counts as skipped, and an unexpected pass as a failure. */
function kindOf(result: CaseResult, { fault }: Report): 'failure' | 'skipped' | undefined {
  if (isSurprise(result) || (fault !== undefined && result.status === 'failed')) return 'failure'
  return result.status === 'passed' ? undefined : 'skipped'
}

function renderCase(result: CaseResult, report: Report): string {
  const { id, area, clause, description, status, reasons, expectedToFail, durationMs } = result
  const opening = `<testcase classname="${area}" name="${id}" time="${durationMs / 1000}"`
  const kind = kindOf(result, report)
  if (kind === undefined) return `    ${opening}/>`
  const why = expectedToFail && status !== 'skipped' ? [`Expected to fail, and ${status}.`, ...reasons] : reasons
  const body = escapeXml([`Clause ${clause}. ${description}`, ...why].join('\n'))
  return `    ${opening}><${kind} message="${escapeXml(why[0] ?? '')}">${body}</${kind}></testcase>`
}

/** The report as JUnit XML, with one test suite for each area. */
export function renderJunit(report: Report): string {
  const counts = (results: CaseResult[]): string => {
    const ofKind = (kind: string): number => results.filter((result) => kindOf(result, report) === kind).length
    return `tests="${results.length}" failures="${ofKind('failure')}" errors="0" skipped="${ofKind('skipped')}"`
  }
  const suites = Object.keys(report.areas).flatMap((area) => {
    const results = report.cases.filter((result) => result.area === area)
    const lines = results.map((result) => renderCase(result, report))
    return [`  <testsuite name="${area}" ${counts(results)}>`, ...lines, '  </testsuite>']
  })
  const name = escapeXml(`${report.engine?.name ?? 'engine'}, conformance suite ${report.suite}`)
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="${name}" ${counts(report.cases)} time="${report.durationMs / 1000}">`,
    ...suites,
    '</testsuites>\n',
  ].join('\n')
}
