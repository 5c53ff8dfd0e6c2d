import { dirname, join } from 'node:path'
import { lstatOf } from '../common/files.js'
import { replaceFile } from '../common/replace-file.js'
import { cordonError } from '../contract/errors.js'
import { personalFolder, projectRoot } from '../policy/folders.js'
import { listSavedWorkflows } from './workflows.js'

export interface SaveRequest {
  source: string
  /** The script's `meta.name`, which is what it will run by. */
  name: string
  scope: 'project' | 'personal'
  cwd: string
  overwrite?: boolean
}

/** Saves a script where `cordon run <name>` finds it, and returns the file. Throws `workflow-exists` unless told to overwrite. */
export async function saveWorkflow({ source, name, scope, cwd, overwrite }: SaveRequest): Promise<string> {
  const folder = join(scope === 'project' ? join(projectRoot(cwd), '.claude') : personalFolder(), 'workflows')
  const namesake = (await listSavedWorkflows(cwd)).find(
    (saved) => saved.name === name && dirname(saved.file) === folder,
  )
  const file = namesake?.file ?? join(folder, `${fileStem(name)}.js`)
  // The operator's own folders are often links into their dotfiles. A project's links are its author's choice.
  const link = [...(scope === 'project' ? [dirname(folder), folder] : []), file].find((path) =>
    lstatOf(path)?.isSymbolicLink(),
  )
  if (link) throw cordonError('symlink-refused', `${link} is a symlink, and Cordon saves through none. Remove it.`)
  if (lstatOf(file) && !overwrite) {
    throw cordonError('workflow-exists', `${file} exists. Replace it with --force, or change meta.name.`)
  }
  replaceFile(file, source, 'shared')
  return file
}

/** The name is the script's own text, so only its letters and digits reach the path. */
function fileStem(name: string): string {
  const words = name.match(/[\p{L}\p{N}_]+/gu) ?? ['workflow']
  return [...words.join('-')].slice(0, 50).join('')
}
