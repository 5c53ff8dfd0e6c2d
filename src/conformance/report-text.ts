import { count, printableLine } from '../common/text.js'
import { type CaseResult, isSurprise, type Report, type Tally } from './report.js'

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
      : [`No case was run. ${printableLine(fault, WIDEST)}`, '']),
    `${name}, suite ${report.suite}, ${count(cases.length, 'case')} in ${(report.durationMs / 1000).toFixed(1)} s`,
    renderRow('', { passed: 'passed', failed: 'failed', skipped: 'skipped' }),
    ...Object.entries(report.areas).map(([area, counts]) => renderRow(area, counts)),
    renderRow('all', report),
    ...(expected > 0 ? [`Expected failures: ${expected} of ${report.failed}.`] : []),
    ...(undeclared.size > 0 ? [`Skipped, as the adapter does not declare: ${[...undeclared].join(', ')}.`] : []),
    ...(report.skipped === cases.length ? ['Every case was skipped, which is no pass.'] : []),
  ].join('\n')
}
