import { packagePath } from '../common/locations.js'
import { replaceLinkedFile } from '../common/replace-file.js'
import { readText } from '../common/text-file.js'
import { findPs } from '../conformance/adapter.js'
import type { Case } from '../conformance/case.js'
import { type CaseResult, isSurprise, renderJunit, renderText } from '../conformance/report.js'
import { loadSuite, parseExpectedFailures, runSuite, type Suite, selectCases } from '../conformance/run-suite.js'
import { cordonError } from '../contract/errors.js'
import { EXIT, withStopSignal } from '../operator/exit.js'
import { print, printJson, safeJson, tell } from '../operator/output.js'

export interface ConformanceFlags {
  engine?: string
  feature?: string[]
  expectedFailures?: string
  json?: boolean
  junit?: string
  list?: boolean
  trace?: boolean
  jobs: number
  timeout: number
  memory: number
}

/** Does the work of `cordon conformance`. */
export async function conformance(names: string[], flags: ConformanceFlags): Promise<void> {
  const all = loadSuite()
  const suite = { ...all, cases: selectCases(all.cases, { names, features: flags.feature ?? [] }) }
  if (flags.trace) suite.cases = [oneCase(suite, names)]
  if (flags.list) return printList(suite, flags)
  if (flags.engine?.trim() === '') throw cordonError('usage', '--engine is empty. Give the command of an adapter.')
  const listed = flags.expectedFailures
  const expectedFailures = listed ? parseExpectedFailures(await readText(listed), listed, all.cases) : undefined
  if (findPs() === undefined) tell('There is no `ps` here, so the engine runs with no memory cap.')

  const report = await withStopSignal(async (signal) => {
    const command = flags.engine ?? (await cordonAdapter(signal))
    const caps = { timeoutMs: flags.timeout * 1000, memoryMb: flags.memory }
    const onResult = process.stderr.isTTY && !flags.trace ? showProgress : undefined
    const ended = await runSuite(suite, {
      command,
      ...caps,
      ...(flags.trace ? { jobs: 1, trace } : { jobs: flags.jobs }),
      expectedFailures,
      signal,
      onResult,
    })
    if (onResult) tell('\n')
    return ended
  })
  if (report === undefined) {
    tell('The suite was stopped.')
    process.exitCode = EXIT.interrupted
    return
  }
  if (flags.json) printJson(report)
  else print(renderText(report))
  if (flags.junit) replaceLinkedFile(flags.junit, renderJunit(report), 'shared')
  process.exitCode = report.ok ? EXIT.completed : EXIT.failed
}

/** One id can be a part of others. */
function oneCase({ cases }: Suite, [name, ...more]: string[]): Case {
  const exact = more.length === 0 ? cases.filter(({ id }) => id === name) : []
  const [only, other] = exact.length > 0 ? exact : cases
  if (only && !other) return only
  const message = `--trace shows one case, and ${cases.length} are chosen. Give a whole id, such as ${only?.id ?? 'pipeline/no-barrier'}.`
  throw cordonError('usage', message)
}

function trace(from: string, message: unknown): void {
  tell(`${`${from}:`.padEnd(8)} ${safeJson(message)}`)
}

/** Only Cordon's own adapter needs the sandbox's runtime. */
async function cordonAdapter(signal: AbortSignal): Promise<[string, string]> {
  const { ensureRuntime } = await import('../operator/first-use.js')
  await ensureRuntime(process.cwd(), signal)
  return [process.execPath, packagePath('dist', 'conformance-adapter.js')]
}

function showProgress(result: CaseResult): void {
  process.stderr.write(isSurprise(result) ? 'F' : { passed: '.', failed: 'x', skipped: '-' }[result.status])
}

function printList({ version, cases }: Suite, flags: ConformanceFlags): void {
  if (flags.json) printJson({ suite: version, cases })
  else for (const { clause, area, id } of cases) print(`${clause.padEnd(6)} ${area.padEnd(12)} ${id}`)
}
