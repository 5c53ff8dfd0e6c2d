import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { tempDir } from '../support/cli.js'
import { echo, finishRun } from '../support/run.js'

const USAGE = { inputTokens: 100, outputTokens: 10 }

/** A back end that fails these prompts and answers the rest. */
export const failing =
  (...prompts) =>
  (request) => {
    if (prompts.includes(request.prompt)) throw new Error('It broke.')
    return { ...echo(request), usage: USAGE }
  }

/** Runs a script with a journal. `resume` runs it, or an edit of it, again. */
export async function storedRun(source, options = {}) {
  const runsDir = tempDir()
  const first = await finishRun(source, { cwd: tempDir(), ...options, runsDir })
  const stored = { runsDir, resume: first.runId }
  const resume = (more = {}, edit = source) => finishRun(edit, { ...stored, ...more })
  return { first, stored, resume, ...journalIn(join(runsDir, first.runId)) }
}

export function journalIn(runDir) {
  const file = join(runDir, 'journal.jsonl')
  const text = () => readFileSync(file, 'utf8')
  return { runDir, file, text, rewrite: (change) => writeFileSync(file, change(text())) }
}
