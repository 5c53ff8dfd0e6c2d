// From source text to all that a run will do: the checked script, its checked children and its settings.
import { createHash } from 'node:crypto'
import { readFile, realpath, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { type CheckReport, compileWorkflow } from '../check/check.js'
import { CordonError, messageOf } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import { SIZES } from '../contract/limits.js'
import { isInside } from '../contract/programs.js'
import {
  type CompiledScript,
  type Diagnostic,
  type ScriptSource,
  targetKey,
  type WorkflowTarget,
} from '../contract/script.js'
import { readScript } from '../journal/read.js'
import type { RunOptions, RunPlan } from './options.js'
import { checkOptions, type RunSettings, resolveSettings } from './settings.js'

const MOST_CHILDREN = 64

/** The static check refused the script or a child. The code and message are those of the first error. */
export class RefusedScript extends CordonError {
  readonly first: Diagnostic

  constructor(readonly diagnostics: Diagnostic[]) {
    const first = diagnostics.find(({ severity }) => severity === 'error') as Diagnostic
    super(first.code, [first.message, first.mend].filter(Boolean).join(' '))
    this.first = first
  }
}

/** The attempt that a resume takes its settings and children from. */
export interface StoredRun {
  runDir: string
  started: RunStarted
}

export interface Prepared {
  plan: RunPlan
  settings: RunSettings
  /** The script, and then its children. */
  compiled: CompiledScript[]
  diagnostics: Diagnostic[]
}

/** Checks a script and its children, and runs nothing. Throws `RefusedScript`, or another `CordonError`. */
export async function planWorkflow(source: string, options: RunOptions, stored?: StoredRun): Promise<RunPlan> {
  checkOptions(options)
  return (await prepare(source, options, resolveSettings(options, stored?.started), stored)).plan
}

export async function prepare(
  source: string,
  options: RunOptions,
  settings: RunSettings,
  stored?: StoredRun,
): Promise<Prepared> {
  const compiled: CompiledScript[] = []
  const diagnostics: Diagnostic[] = []
  const check = async (script: ScriptSource, child: boolean): Promise<ScriptSource & { report: CheckReport }> => {
    const result = await compileWorkflow(script.source, { filename: script.filename, strict: options.strict, child })
    diagnostics.push(...result.report.diagnostics)
    if (!result.compiled) throw new RefusedScript(diagnostics)
    compiled.push(result.compiled)
    return { source: script.source, filename: script.filename, report: result.report }
  }

  const script = await check(
    { source, filename: options.filename ?? stored?.started.script.filename ?? 'workflow.js' },
    false,
  )
  const { sha256, children: targets } = script.report
  if (options.expectSha256 !== undefined && options.expectSha256.trim().toLowerCase() !== sha256) {
    throw new CordonError(
      'hash-mismatch',
      `${script.filename} has the SHA-256 ${sha256}, not the expected ${options.expectSha256}. Review it again.`,
    )
  }
  if (targets.length > MOST_CHILDREN)
    throw new CordonError(
      'size-limit',
      `The script names ${targets.length} other workflows, and the limit is ${MOST_CHILDREN}.`,
    )
  const children: RunPlan['children'] = []
  for (const target of targets)
    children.push({ target, ...(await check(await findChild(target, options, settings.cwd, stored), true)) })

  const { cwd, policy, limits, agentTypes, argsJson } = settings
  const { name: backend, rehearsal = false } = options.backend.traits ?? {}
  const hashes = [sha256, ...children.map(({ report }) => report.sha256)]
  const approved = [hashes, agentTypes, cwd, backend, policy, Object.entries(limits).sort()]
  const fingerprint = createHash('sha256').update(JSON.stringify(approved)).digest('hex')
  const args = argsJson === undefined ? undefined : JSON.parse(argsJson)
  const plan = { script, children, agentTypes, args, cwd, backend, rehearsal, policy, limits, fingerprint }
  return { plan, settings, compiled, diagnostics }
}

async function findChild(
  target: WorkflowTarget,
  options: RunOptions,
  cwd: string,
  stored?: StoredRun,
): Promise<ScriptSource> {
  const shown = 'name' in target ? target.name : target.scriptPath
  const kept = stored?.started.children[targetKey(target)]
  let found: ScriptSource | undefined
  try {
    if (options.findWorkflow) found = await options.findWorkflow(target)
    if (!found && stored && kept)
      found = { source: await readScript(stored.runDir, kept.sha256), filename: kept.filename }
    if (!found && !options.findWorkflow && 'scriptPath' in target) found = await readInside(cwd, target.scriptPath)
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw new CordonError(
      'workflow-not-found',
      `The script runs the workflow ${shown}, which cannot be read: ${messageOf(cause)}.`,
      { cause },
    )
  }
  if (found) return found
  throw new CordonError(
    'workflow-not-found',
    `The script runs the workflow ${shown}, which was not found. Supply it through findWorkflow.`,
  )
}

async function readInside(cwd: string, scriptPath: string): Promise<ScriptSource> {
  const filename = await realpath(resolve(cwd, scriptPath))
  if (!isInside(await realpath(cwd), filename))
    throw new CordonError('outside-project', `${scriptPath} lies outside the project. Copy it in.`)
  const file = await stat(filename)
  if (!file.isFile() || file.size > 2 * SIZES.scriptBytes) throw new Error('it is too large, or not a file')
  return { source: await readFile(filename, 'utf8'), filename }
}
