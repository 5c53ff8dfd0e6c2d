import { existsSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { homeFolder } from '../common/locations.js'
import { isInside } from '../common/programs.js'
import { hasFile, readScriptFile } from '../common/text-file.js'
import { cordonError } from '../contract/errors.js'
import type { ScriptSource, WorkflowTarget } from '../contract/script.js'
import { projectRoot, realPath } from '../policy/folders.js'
import { findSavedWorkflow, workflowFolders } from './workflows.js'

/** The script that a `workflow()` call names. With symlinks resolved, it lies in the project, a workflow folder or a plugin. */
export async function findChild(target: WorkflowTarget, cwd: string, parentFile?: string): Promise<ScriptSource> {
  if ('name' in target) {
    const { script } = await findSavedWorkflow(target.name.replace(/^\//, ''), cwd)
    await refuseIfOutOfReach(script.filename, cwd)
    return script
  }
  const path = resolveScriptPath(target.scriptPath, cwd, parentFile)
  await refuseIfOutOfReach(path, cwd)
  hasFile(path)
  return readScriptFile(path)
}

/** From the working folder, or failing that from the parent script's. */
function resolveScriptPath(scriptPath: string, cwd: string, parentFile = '.'): string {
  if (scriptPath.startsWith('~/')) return resolve(homeFolder(), scriptPath.slice(2))
  const fromCwd = resolve(cwd, scriptPath)
  return [fromCwd, resolve(cwd, dirname(parentFile), scriptPath)].find((path) => existsSync(path)) ?? fromCwd
}

async function refuseIfOutOfReach(path: string, cwd: string): Promise<void> {
  const operators = workflowFolders(cwd).flatMap(({ folder, scope }) => (scope === 'project' ? [] : [folder]))
  const holdsIt = (folder: string): boolean => isInside(realPath(folder), realPath(path))
  if ([projectRoot(cwd), ...operators].some(holdsIt)) return
  const { installedPlugins } = await import('../policy/plugins.js')
  if ((await installedPlugins(cwd).catch(() => [])).some(({ folder, isOff }) => !isOff && holdsIt(folder))) return
  throw cordonError('outside-project', `${path} lies outside the project and the workflow folders. Copy it in.`)
}
