// `cordon check --locked`: whether a script is what was locked, and what a reviewer must read if it is not.
import type { FileReport } from '../../check/sarif.js'
import { printable, printableLine } from '../../common/text.js'
import { type Lock, parseLock, readLockFile } from '../../run/lock/format.js'
import { type Changes, changesSince, planForLock, type ReviewChanges } from '../../run/lock/make.js'
import { differences, type Pinned } from '../../run/lock/pins.js'
import { loadAgentFiles } from '../../workspace/agent-types.js'
import { findChild } from '../../workspace/children.js'
import { findFileOrWorkflow } from '../../workspace/workflows.js'

interface Comparison extends Partial<ReviewChanges> {
  differences: string[]
}

export function compare(lock: Lock, plan: Pinned): Comparison {
  const found = differences(lock, plan)
  return { differences: found, ...(found.length > 0 && changesSince(lock, plan)) }
}

/** Each difference also becomes an error of the script's `report`. One that the check refused is not compared. */
export async function checkLocked(
  name: string,
  lockFile: string,
  report: FileReport,
  cwd: string,
): Promise<Comparison | undefined> {
  const lock = await parseLock({ ...(await readLockFile(lockFile)), file: lockFile }, cwd)
  if (!report.ok) return undefined
  const { source, filename } = (await findFileOrWorkflow(name, cwd)).script
  const { agentTypes } = await loadAgentFiles(cwd)
  const options = { cwd, filename, agentTypes }
  const plan = await planForLock(source, { ...options, findWorkflow: (target) => findChild(target, cwd, filename) })
  const comparison = compare(lock, plan)
  const place = { file: report.file, line: 1, column: 1 }
  for (const message of comparison.differences.toReversed())
    report.diagnostics.unshift({ severity: 'error', code: 'lock-mismatch', message, ...place })
  report.ok = comparison.differences.length === 0
  // The lock says what it runs under.
  report.commandLine = undefined
  return comparison
}

export function renderComparison({ differences: found, needs, prompts }: Comparison): string[] {
  const lines = ({ removed, added }: Changes): string[] => [
    ...removed.map((line) => `  - ${printable(line).replaceAll('\n', ' ')}`),
    ...added.map((line) => `  + ${line}`),
  ]
  const sentences = found.map((sentence) => `  ${sentence}`)
  if (!needs || !prompts) return sentences
  return [
    ...sentences,
    '',
    ...(lines(needs).length > 0 ? ['Needs, as an estimate:', ...lines(needs)] : ['Its estimated needs are the same.']),
    ...prompts.flatMap((changes) => ['', `Prompts of the ${printableLine(changes.of, 1000)}:`, ...lines(changes)]),
    ...(prompts.length === 0 ? ['No line of a prompt is new or gone.'] : []),
    '',
    "That leaves out changes to a script's logic and to the order of its lines. Read its diff too.",
  ]
}
