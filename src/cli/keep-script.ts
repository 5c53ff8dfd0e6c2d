import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { replaceFile } from '../contract/replace-file.js'
import { stateDirs } from '../policy/folders.js'

/** Stores a script that may never run, and so be in no run's folder. Returns its file. */
export function keepScript(folder: 'drafts' | 'edits', source: string): string {
  const name = createHash('sha256').update(source).digest('hex').slice(0, 12)
  const file = join(stateDirs().home, folder, `${name}.js`)
  replaceFile(file, source)
  return file
}
