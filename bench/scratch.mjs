import { mkdtempSync, rmSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'

const root = mkdtempSync(join(tmpdir(), 'cordon-bench-'))
process.on('exit', () => rmSync(root, { recursive: true, force: true }))

/** An empty folder, and an environment that has it as home and holds no key or setting of the operator's. */
export function scratch() {
  const folder = mkdtempSync(join(root, 'home-'))
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: folder,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    CORDON_NODE: process.env.CORDON_NODE,
  }
  return { folder, env }
}
