import { dirname } from 'node:path'
import envPaths from 'env-paths'
import { packagePath } from '../../contract/package-root.js'
import { ownSettingsFile, personalFolder, stateDirs } from '../../workspace/folders.js'

/** What Cordon trusts or runs: its records, settings, runtime and own code. Any of them may lie inside a project. */
export function stateFolders(): string[] {
  const { cache } = envPaths('cordon', { suffix: '' })
  return [...Object.values(stateDirs()), dirname(ownSettingsFile()), cache, personalFolder(), packagePath()]
}
