import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { tempDir } from '../support/cli.js'
import { journalIn } from './support.js'

export const KEPT_RUNS = fileURLToPath(new URL('../../fixtures/journals', import.meta.url))
export const FORMAT_1 = 'format-1'

/** A copy of a run in fixtures/journals, with the options that resume it. */
export function keptRun(runId, runsDir = join(tempDir(), 'runs'), as = runId) {
  cpSync(join(KEPT_RUNS, runId), join(runsDir, as), { recursive: true })
  return { stored: { runsDir, resume: as, cwd: tempDir() }, ...journalIn(join(runsDir, as)) }
}
