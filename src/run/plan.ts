// From source text to all that a run will do: the checked script, its checked children and its settings.

import { createHash } from 'node:crypto'
import { type CheckReport, compileWorkflow } from '../check/check.js'
import { printableLine } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import type { AgentDefinition, Policy } from '../contract/policy.js'
import type { CompiledScript, Diagnostic, ScriptSource } from '../contract/script.js'
import { refuseDeniedWorkflows, startRules, startRuleWarnings } from '../policy/agent-rules.js'
import { isBuiltIn } from '../policy/built-in-agents.js'
import type { Inherited } from '../policy/inherited.js'
import type { Rule } from '../policy/rules.js'
import { childDiagnostic, loadChild, type ResumedRun } from './children.js'
import type { RunOptions, RunPlan } from './options.js'
import { readRestrictions } from './restrictions.js'
import { checkOptions, type RunSettings, resolveSettings } from './settings.js'
import { UnmetNeeds } from './unmet-needs.js'

/** The static check refused the script or a child. The code and message are those of the first error. */
export class RefusedScript extends CordonError {
  readonly first: Diagnostic

  constructor(readonly diagnostics: Diagnostic[]) {
    const first = diagnostics.find(({ severity }) => severity === 'error') as Diagnostic
    super(first.code, [first.message, first.mend].filter(Boolean).join(' '))
    this.first = first
  }
}

export interface Prepared {
  plan: RunPlan
  settings: RunSettings
  /** The script, and then its children. */
  compiled: CompiledScript[]
  diagnostics: Diagnostic[]
  inherited: Inherited
  /** It has said what `plan.warnings` has of the script's needs, and goes on with each call. */
  unmet: UnmetNeeds
  /** Denials of workflows and of agent types. */
  startRules: Rule[]
}

/** Checks a script and its children, and runs nothing. Throws `RefusedScript`, or another `CordonError`. */
export async function planWorkflow(source: string, options: RunOptions, stored?: ResumedRun): Promise<RunPlan> {
  checkOptions(options)
  return (await prepare(source, options, resolveSettings(options, stored?.started), stored)).plan
}

export async function prepare(
  source: string,
  options: RunOptions,
  given: RunSettings,
  stored?: ResumedRun,
): Promise<Prepared> {
  const isLocked = options.locked !== undefined || stored?.started.lock !== undefined
  const settings = isLocked ? await (await import('./lock/hold.js')).holdToLock(options, given, stored?.started) : given
  const compiled: CompiledScript[] = []
  const diagnostics: Diagnostic[] = []
  const definitions = settings.agentTypes.filter((definition) => !isBuiltIn(definition))
  const check = async (script: ScriptSource, child: boolean): Promise<ScriptSource & { report: CheckReport }> => {
    const result = await compileWorkflow(script.source, {
      filename: script.filename,
      strict: options.strict,
      child,
      agentTypes: definitions,
    })
    diagnostics.push(...result.report.diagnostics)
    if (!result.compiled) throw new RefusedScript(diagnostics)
    refuseUnexpected(script.filename, result.report.sha256, options.expectSha256, child)
    compiled.push(result.compiled)
    return { source: script.source, filename: script.filename, report: result.report }
  }

  const script = await check(
    { source, filename: options.filename ?? stored?.started.script.filename ?? 'workflow.js' },
    false,
  )
  const { sha256, children: targets } = script.report
  const children: RunPlan['children'] = []
  for (const target of targets) {
    const child = await loadChild(target, options, settings.cwd, stored).catch((fault: CordonError) => {
      const diagnostic = childDiagnostic(script.filename, script.report, target, fault)
      diagnostics.push(diagnostic)
      if (diagnostic.severity === 'error') throw new RefusedScript(diagnostics)
    })
    if (child) children.push({ target, ...(await check(child, true)) })
  }

  const { cwd, policy, limits, agentTypes, argsJson, lock } = settings
  if (lock) (await import('./lock/pins.js')).refuseDifferences(lock.stored, { script, children, agentTypes })
  const { name: backend, rehearsal = false } = options.backend.traits ?? {}
  const hashes = [sha256, ...children.map(({ report }) => report.sha256)]
  const fingerprint = fingerprintOf(hashes, { agentTypes, cwd, backend, policy, limits })
  const { inherited, warnings } = await readRestrictions(
    options.backend.traits ?? {},
    policy,
    cwd,
    options.inheritSettings,
  )
  if (lock) warnings.push(...lock.warnings, ...unknownPhases(lock.phases.keys(), [script, ...children]))
  if (options.policy?.run && policy.allow === 'shell')
    warnings.push('--allow-run has no effect beside --allow shell, whose commands have your whole account.')
  const rules = startRules(policy, inherited.deny)
  refuseDeniedWorkflows(
    rules,
    [script, ...children].map(({ report }) => report.meta.name),
  )
  warnings.push(...startRuleWarnings(rules))
  const args = argsJson === undefined ? undefined : JSON.parse(argsJson)
  const { traits = {} } = options.backend
  const unmet = new UnmetNeeds({ policy, traits, ceiling: options.ceiling ?? {}, inherited: inherited.deny })
  warnings.push(
    ...unmet.ofClaims([script, ...children].flatMap(({ report }) => report.needs.evidence)),
    ...unmet.ofArgs(args),
  )
  const plan = { script, children, agentTypes, args, cwd, backend, rehearsal, policy, limits, warnings, fingerprint }
  if (lock?.phases.size) Object.assign(plan, { phases: Object.fromEntries(lock.phases) })
  const held = lock ? { ...inherited, deny: [...inherited.deny, ...lock.rules] } : inherited
  return { plan, settings, compiled, diagnostics, inherited: held, unmet, startRules: rules }
}

/** A misspelt title would leave its phase with only what all the others allow. */
function unknownPhases(titles: Iterable<string>, scripts: RunPlan['script'][]): string[] {
  const named = scripts.flatMap(({ report }) => [...report.phases, ...report.meta.phases.map(({ title }) => title)])
  return [...titles]
    .filter((title) => !named.includes(title))
    .map((title) => `The lock has a phase "${printableLine(title)}", which the script's text does not name.`)
}

/** The script's own hash comes first, so that a child which was reviewed only as a child cannot take its place. */
function refuseUnexpected(file: string, sha256: string, expected: RunOptions['expectSha256'], child: boolean): void {
  if (expected === undefined) return
  const [own, ...ofChildren] = [expected].flat().map((hash) => hash.trim().toLowerCase())
  if (child ? ofChildren.includes(sha256) : own === sha256) return
  const fault = child
    ? `The child ${file} has the SHA-256 ${sha256}, which is not among the expected. Review it, and list its hash after the script's.`
    : `${file} has the SHA-256 ${sha256}, not the expected ${own}. Review it again.`
  throw cordonError('hash-mismatch', fault)
}

// What an "always" approval is given to. Approvals are stored under this hash, so a plan that a released version could
// make must keep its fingerprint: add a field only where it says something new.

type Fingerprinted = Pick<RunPlan, 'agentTypes' | 'cwd' | 'backend' | 'policy' | 'limits'>

/** Less what decides nothing about reach. A worktree and plan mode do, but only where agents can change something. */
export function approvedPart(definition: AgentDefinition, { allow, run, mcp }: Policy): AgentDefinition {
  const { ignored, inheritsModel, skills, omitClaudeMd, isolation, permissionMode, mcpServers, ...always } = definition
  const withMcp = mcp && { permissionMode, mcpServers }
  return { ...always, ...((allow !== 'read' || run) && { isolation, permissionMode }), ...withMcp }
}

/** `hashes` are those of the script and then of its children. */
function fingerprintOf(hashes: string[], { agentTypes, cwd, backend, policy, limits }: Fingerprinted): string {
  const approved = [
    hashes,
    agentTypes.map((each) => approvedPart(each, policy)),
    cwd,
    backend,
    policy,
    Object.entries(limits).sort(),
  ]
  return createHash('sha256').update(JSON.stringify(approved)).digest('hex')
}
