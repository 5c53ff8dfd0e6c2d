// The scripts that `workflow()` names.
import { readFile, realpath, stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { CheckReport } from '../check/check.js'
import { targetKey } from '../check/target-key.js'
import { unlessAborted } from '../common/abort.js'
import { isInside } from '../common/programs.js'
import { SIZES } from '../common/sizes.js'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import type { Diagnostic, ScriptSource, WorkflowTarget } from '../contract/script.js'
import { readStoredScript } from '../journal/read.js'
import type { RunOptions } from './options.js'

const MISSING = ['workflow-not-found', 'file-not-found', 'unknown-workflow']

/** The attempt that a resume takes its settings and children from. */
export interface ResumedRun {
  runDir: string
  started: RunStarted
}

/** A fault in finding a child, at its first call. A missing one is only a warning when every call catches the throw. */
export function childDiagnostic(
  file: string,
  parent: CheckReport,
  target: WorkflowTarget,
  { code, message, mend }: Pick<Diagnostic, 'code' | 'message' | 'mend'>,
): Diagnostic {
  const calls = parent.workflowCalls.filter((call) => targetKey(call.target) === targetKey(target))
  const { line = 1, column = 1, excerpt } = calls[0] ?? {}
  const severity = MISSING.includes(code) && calls.every(({ guarded }) => guarded) ? 'warning' : 'error'
  return { severity, code, message, mend, file, line, column, excerpt }
}

/** Throws a `CordonError`. */
export async function loadChild(
  target: WorkflowTarget,
  options: RunOptions,
  cwd: string,
  stored?: ResumedRun,
): Promise<ScriptSource> {
  const shown = 'name' in target ? target.name : target.scriptPath
  const kept = stored?.started.children[targetKey(target)]
  let found: ScriptSource | undefined
  try {
    if (options.findWorkflow) found = await unlessAborted(options.signal, async () => options.findWorkflow?.(target))
    if (options.signal?.aborted) throw cordonError('stopped', 'Stopped before anything ran.')
    if (!found && stored && kept) found = await readStoredScript(stored.runDir, kept)
    if (!found && !options.findWorkflow && 'scriptPath' in target) found = await readInside(cwd, target.scriptPath)
  } catch (cause) {
    if (cause instanceof CordonError) throw cause
    throw cordonError(
      'workflow-not-found',
      `The script runs the workflow ${shown}, which cannot be read: ${messageOf(cause)}.`,
      { cause },
    )
  }
  if (found) return found
  throw cordonError(
    'workflow-not-found',
    `The script runs the workflow ${shown}, which was not found. Supply it through findWorkflow.`,
  )
}

async function readInside(cwd: string, scriptPath: string): Promise<ScriptSource> {
  const filename = await realpath(resolve(cwd, scriptPath))
  if (!isInside(await realpath(cwd), filename))
    throw cordonError('outside-project', `${scriptPath} lies outside the project. Copy it in.`)
  const file = await stat(filename)
  if (!file.isFile() || file.size > 2 * SIZES.scriptBytes) throw new Error('it is too large, or not a file')
  return { source: await readFile(filename, 'utf8'), filename }
}
