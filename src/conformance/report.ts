import type { Case } from './case.js'
import { AREAS, type Area } from './features.js'
import type { Hello } from './protocol.js'

export interface CaseResult extends Pick<Case, 'id' | 'description' | 'clause' | 'area' | 'features'> {
  status: 'passed' | 'failed' | 'skipped'
  /** Why it failed or was skipped. Text in it comes from the engine. */
  reasons: string[]
  /** It is on the list of expected failures. */
  expectedToFail: boolean
  durationMs: number
}

/** `failed` counts expected failures too. */
export type Tally = Record<CaseResult['status'], number>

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
