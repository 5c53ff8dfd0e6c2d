import { printable } from '../common/text.js'
import { type CaseResult, isSurprise, type Report } from './report.js'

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
