import type { Claim } from '../../check/needs/claims.js'
import type { EstimatedNeeds } from '../../check/needs/estimate.js'
import { printableLine } from '../../common/text.js'

const LINES_FOR_RUNNING = 5

/** The estimate in one line. */
export function renderEstimate({ run, write, web, hosts, outside, paths, mcp, skills }: EstimatedNeeds): string {
  const listed = (what: string, items: string[]): string | false => items.length > 0 && `${what} ${items.join(', ')}`
  const parts = [
    run && 'run commands',
    write && 'change files',
    web && 'reach the web',
    listed('reach', hosts),
    listed('run outside the wall', outside),
    listed('use the guarded paths', paths),
    listed('use the MCP tools of', mcp),
    listed('use the skills', skills),
  ].filter(Boolean)
  return `Needs, as an estimate: to ${parts.join('; ') || 'read the project, and no more'}`
}

/** A line of the source for each claim. The JSON has more of them. */
export function renderEvidence(evidence: Claim[]): string[] {
  const firsts = new Map<string, Claim>()
  for (const claim of evidence) {
    const what = printableLine(`${claim.need} ${claim.value ?? ''}`)
    if (!firsts.has(what)) firsts.set(what, claim)
  }
  const running = [...firsts.values()].filter(({ need }) => need === 'run').slice(LINES_FOR_RUNNING)
  return [...firsts]
    .filter(([, claim]) => !running.includes(claim))
    .sort(([, a], [, b]) => a.need.localeCompare(b.need))
    .flatMap(([what, { file, line, excerpt }]) => [
      `  ${what}, from ${printableLine(file, 1000)}:${line}`,
      `    | ${printableLine(excerpt)}`,
    ])
}
