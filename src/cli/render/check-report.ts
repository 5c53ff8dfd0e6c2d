import type { CheckReport } from '../../check/check.js'
import { targetKey } from '../../contract/script.js'
import { printableLine } from '../../contract/text.js'

/** What someone should know of a script before approving it, a line each. */
export function renderReportSummary(report: CheckReport): string[] {
  return report.children.map((target) => printableLine(`Runs ${targetKey(target)}`))
}
