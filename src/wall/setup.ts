// What `cordon setup` does for the wall. Runs that allow no commands need none, so its lack is reported and is no error.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { trustedPath } from '../common/programs.js'
import { CordonError } from '../contract/errors.js'
import { fetchBubblewrap, type SetUpOptions } from '../sandbox/setup.js'
import { bubblewrapDir, findBubblewrap } from './bubblewrap.js'
import { requireWall } from './wall.js'

interface WallReport {
  available: boolean
  /** The program that builds it, on Linux. */
  bubblewrap?: string
  /** For a person: that it works, or why not and the fix. */
  detail: string
}

const MACOS =
  'The wall for --allow-run starts. On macOS it goes with --allow read only, and its authors have not run it there.'

async function findOrFetch(options: SetUpOptions & { cwd: string }): Promise<string> {
  const find = (): Promise<string> => findBubblewrap(options.cwd, process.env)
  return find().catch(() => fetchBubblewrap(bubblewrapDir(), options).then(find))
}

export async function setUpWall(options: SetUpOptions & { cwd: string }): Promise<WallReport> {
  // Set-up may be run from anywhere, the home folder too, so the wall is tried round an empty project.
  const cwd = mkdtempSync(join(tmpdir(), 'cordon-setup-'))
  const isLinux = process.platform === 'linux'
  let bubblewrap: string | undefined
  try {
    if (isLinux) bubblewrap = await findOrFetch(options)
    await requireWall({
      cwd,
      env: { ...process.env, PATH: trustedPath(options.cwd) },
      writes: isLinux ? 'project' : 'throwaway',
    })
    return {
      available: true,
      bubblewrap,
      detail: isLinux ? `The wall for --allow-run works, with ${bubblewrap}.` : MACOS,
    }
  } catch (error) {
    options.signal?.throwIfAborted()
    if (!(error instanceof CordonError)) throw error
    const untried = process.platform === 'darwin' ? ' Its authors have not run the wall on macOS.' : ''
    return { available: false, bubblewrap, detail: `--allow-run will be refused. ${error.message}${untried}` }
  } finally {
    rmSync(cwd, { recursive: true, force: true })
  }
}
