// `cordon lock`. Only flags go into a lock: settings are one machine's, and still narrow it there.
import { statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { joinNeeds } from '../../check/needs/estimate.js'
import { shellWord } from '../../check/needs/flags.js'
import { isInside } from '../../common/programs.js'
import { replaceLinkedFile } from '../../common/replace-file.js'
import { printableLine } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import type { AgentDefinition } from '../../contract/policy.js'
import { confirm } from '../../operator/ask.js'
import { hasTerminal, tell, warn } from '../../operator/output.js'
import { type RunFlags, settingsFromFlags } from '../../operator/run-flags.js'
import { projectRoot } from '../../policy/folders.js'
import { canonicalPolicy } from '../../policy/policy.js'
import { type Lock, parseLock, readLockFile } from '../../run/lock/format.js'
import { computesAgentType, lockOf, lockText, planForLock } from '../../run/lock/make.js'
import type { RunPlan } from '../../run/options.js'
import { renderEstimate } from '../../views/text/check-report.js'
import { renderDiagnostics } from '../../views/text/diagnostics.js'
import { renderList } from '../../views/text/layout.js'
import { renderPolicy } from '../../views/text/policy.js'
import { loadAgentFiles } from '../../workspace/agent-types.js'
import { findChild } from '../../workspace/children.js'
import { findFileOrWorkflow } from '../../workspace/workflows.js'
import { compare, renderComparison } from './compare.js'

export interface LockFlags extends RunFlags {
  out: string
  yes?: boolean
}

export async function writeLock(name: string, flags: LockFlags): Promise<void> {
  const cwd = process.cwd()
  const { script, notices } = await findFileOrWorkflow(name, cwd)
  const { agentTypes, files, problems } = await loadAgentFiles(cwd)
  for (const notice of [...notices, ...problems]) warn(notice)
  const old = await lockAt(flags.out, cwd)
  const { policy, limits } = settingsFromFlags(flags)
  const { filename, source } = script
  const plan = await planForLock(source, {
    ...{ cwd, filename, agentTypes, policy, limits, strict: flags.strict, expectSha256: flags.expectSha256 },
    findWorkflow: (target) => findChild(target, cwd, filename),
  })
  const isProjects = ({ name }: Pick<AgentDefinition, 'name'>): boolean =>
    isInside(projectRoot(cwd), files.get(name)?.filename ?? '/')
  // Phases are written by hand, and can only narrow.
  const lock = { $schema: old?.$schema, ...lockOf(plan, { limits, phases: old?.phases }, isProjects) }
  const text = await lockText(lock, cwd)

  tell(renderLock(lock, plan))
  for (const warning of plan.warnings ?? []) warn(warning)
  for (const name of Object.keys(lock.definitions ?? {}).filter((name) => !isProjects({ name })))
    warn(`The agent definition "${name}" is not the project's. Another machine needs the same one.`)
  for (const type of new Set([plan.script, ...plan.children].flatMap(({ report }) => report.needs.agentTypes)))
    if (!plan.agentTypes.some(({ name }) => name === type))
      warn(`There is no agent type "${type}", so a call that names it throws. Add its definition, and lock again.`)
  if (computesAgentType(plan) && !plan.policy.agentTypes && agentTypes.some(isProjects))
    warn("An agent type may be computed, so all the project's definitions are pinned. --allow-agent-type pins fewer.")
  if (old) for (const line of renderReplacement(old, lock, plan)) tell(line)

  if (!flags.yes) await approve(flags.out)
  replaceLinkedFile(flags.out, text, 'shared')
  tell(
    printableLine(
      `Wrote ${flags.out}. To run under it: cordon run ${shellWord(name)} --locked ${shellWord(flags.out)}`,
      9000,
    ),
  )
}

/** The lock that would be replaced. Any other file, such as the script itself, is left alone. */
async function lockAt(path: string, cwd: string): Promise<Lock | undefined> {
  const found = statSync(path, { throwIfNoEntry: false })
  if (!found?.isFile() || found.size === 0) return undefined
  return parseLock(await readLockFile(path), cwd).catch(({ code, message }: CordonError) => {
    throw new CordonError(
      code,
      `${message}\nOnly a lock that can be read is replaced. Delete it, or name another file.`,
    )
  })
}

async function approve(out: string): Promise<void> {
  if (!hasTerminal())
    throw cordonError('not-approved', 'A lock is an approval, and there is no terminal to ask in. Pass --yes.')
  if (!(await confirm(`Write ${printableLine(out, 1000)}?`)))
    throw cordonError('not-approved', 'Not approved, and nothing was written.')
}

function renderLock({ limits, phases = {}, definitions = {} }: Lock, { script, children, policy }: RunPlan): string {
  const rows = [
    ['Script', script.filename],
    ['SHA-256', script.report.sha256],
    ['Check', renderEstimate(joinNeeds([script, ...children].map(({ report }) => report.needs)))],
    ...children.map(({ filename }) => ['Child', filename]),
    ...Object.keys(definitions).map((name) => ['Definition', name]),
    ['Policy', renderPolicy(policy)],
    ...Object.entries(phases).map(([title, part]) => ['Phase', `${title}: ${JSON.stringify(part)}`]),
    ['Limits', JSON.stringify(limits)],
  ]
  const diagnostics = [script, ...children].flatMap(({ report }) => report.diagnostics)
  const table = renderList(
    rows.map(([name, text = '']) => [`  ${name}`, printableLine(text, 100_000)]),
    process.stderr.columns,
  )
  const title = `Lock of ${printableLine(script.report.meta.name, 80)}`
  return [diagnostics.length > 0 && renderDiagnostics(diagnostics), title, table].filter(Boolean).join('\n')
}

function renderReplacement(old: Lock, lock: Lock, plan: RunPlan): string[] {
  const comparison = compare(old, plan)
  const was = canonicalPolicy(old.policy ?? {})
  const lines = [
    ...(isDeepStrictEqual(was, lock.policy) ? [] : [`  The policy was: ${printableLine(renderPolicy(was), 100_000)}`]),
    ...(isDeepStrictEqual(old.limits, lock.limits) ? [] : [`  The limits were: ${JSON.stringify(old.limits ?? {})}`]),
    ...renderComparison(comparison),
  ]
  return lines.length > 0 ? ['Since the lock that it replaces:', ...lines] : []
}
