// Projects for which the operator has answered "always" under --trust-project.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isInMissingHome } from '../common/locations.js'
import { replaceFile } from '../common/replace-file.js'
import { projectRoot, realPath, stateDirs, stateHome } from '../policy/folders.js'
import type { Layer } from './settings/schema.js'

function trustFile(cwd: string): string {
  const key = createHash('sha256').update(realPath(projectRoot(cwd)))
  return join(stateDirs().approvals, `trust-${key.digest('hex').slice(0, 32)}.json`)
}

/** The file's content is for whoever looks for one to withdraw, by deleting it. */
export function rememberTrust(cwd: string): void {
  replaceFile(trustFile(cwd), `${JSON.stringify({ trusted: projectRoot(cwd), at: new Date() }, null, 2)}\n`)
}

/** The weakest of the operator's settings. */
export function rememberedTrust(cwd: string): Layer[] {
  const source = isInMissingHome(stateHome()) ? undefined : trustFile(cwd)
  return source && existsSync(source) ? [{ source, settings: { policy: { trustProject: true } } }] : []
}
