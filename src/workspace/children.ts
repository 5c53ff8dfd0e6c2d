import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { CordonError } from '../contract/errors.js'
import { isInside } from '../contract/programs.js'
import type { ScriptSource, WorkflowTarget } from '../contract/script.js'
import { projectRoot, realPath } from './folders.js'
import { hasFile, readScriptFile } from './text-file.js'
import { findSavedWorkflow, workflowFolders } from './workflows.js'

/** The script that a `workflow()` call names. With symlinks resolved, it lies in the project or in a workflow folder. */
export async function findChild(target: WorkflowTarget, cwd: string): Promise<ScriptSource> {
  if ('name' in target) {
    const { script } = await findSavedWorkflow(target.name.replace(/^\//, ''), cwd)
    refuseIfOutOfReach(script.filename, cwd)
    return script
  }
  const { scriptPath } = target
  const path = scriptPath.startsWith('~/') ? resolve(homedir(), scriptPath.slice(2)) : resolve(cwd, scriptPath)
  refuseIfOutOfReach(path, cwd)
  hasFile(path)
  return readScriptFile(path)
}

function refuseIfOutOfReach(path: string, cwd: string): void {
  const operators = workflowFolders(cwd).flatMap(({ folder, scope }) => (scope === 'project' ? [] : [folder]))
  if ([projectRoot(cwd), ...operators].some((folder) => isInside(realPath(folder), realPath(path)))) return
  throw new CordonError('outside-project', `${path} lies outside the project and the workflow folders. Copy it in.`)
}
