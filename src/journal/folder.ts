import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { cordonError } from '../contract/errors.js'

/** A run holds prompts, answers and source code, so it is its owner's alone. */
export const PRIVATE_FOLDER = 0o700
export const PRIVATE_FILE = 0o600

export const journalFile = (runDir: string): string => join(runDir, 'journal.jsonl')
export const scriptFile = (runDir: string, sha256: string): string => join(runDir, 'scripts', `${sha256}.js`)

export const isRunId = (text: string): boolean => /^[\w-]{1,100}$/.test(text)

/** The folder of a stored run. Throws `unknown-run`. */
export function existingRunDir(runsDir: string, runId: string): string {
  const runDir = resolve(runsDir, runId)
  if (isRunId(runId) && existsSync(journalFile(runDir))) return runDir
  throw cordonError('unknown-run', `There is no run ${runId} in ${runsDir}. \`cordon runs\` lists the stored ones.`)
}
