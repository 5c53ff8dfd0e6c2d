import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { trustedPath } from '../common/programs.js'
import { replaceFile } from '../common/replace-file.js'
import { printable } from '../common/text.js'
import { readScriptFile } from '../common/text-file.js'
import { cordonError } from '../contract/errors.js'
import type { ScriptSource } from '../contract/script.js'
import { tell } from '../operator/output.js'
import { stateDirs } from '../policy/folders.js'

const COPY = 'workflow.js'

/** Opens a copy of the script in the operator's editor, and returns what was saved. The script's own file is not touched. */
export async function editScript(script: ScriptSource): Promise<ScriptSource> {
  const editor = process.env.VISUAL || process.env.EDITOR || (process.platform === 'win32' ? 'notepad' : 'vi')
  // A folder of its own keeps the editor from the project's editor configuration, and the file's name needs no quoting.
  const folder = mkdtempSync(join(tmpdir(), 'cordon-edit-'))
  let holdsOnlyCopy = false
  try {
    writeFileSync(join(folder, COPY), script.source)
    const { status } = spawnSync(`${editor} ${COPY}`, {
      shell: true,
      cwd: folder,
      env: { ...process.env, PATH: trustedPath(process.cwd()) },
      // Standard output may be a pipe that waits for the result.
      stdio: [0, 2, 2],
    })
    if (status !== 0) {
      throw cordonError(
        'editor-failed',
        `The editor (${editor}) failed, so the script is as it was. Set VISUAL or EDITOR.`,
      )
    }
    holdsOnlyCopy = true
    const { source } = await readScriptFile(join(folder, COPY))
    if (source !== script.source) tell(`You edited a copy, which is kept as ${printable(keepScript('edits', source))}`)
    holdsOnlyCopy = false
    return { ...script, source }
  } finally {
    if (holdsOnlyCopy) tell(`Your edit is still in ${printable(join(folder, COPY))}`)
    else rmSync(folder, { recursive: true, force: true })
  }
}

/** Stores a script that may never run, and so be in no run's folder. Returns its file. */
export function keepScript(folder: 'drafts' | 'edits', source: string): string {
  const name = createHash('sha256').update(source).digest('hex').slice(0, 12)
  const file = join(stateDirs().home, folder, `${name}.js`)
  replaceFile(file, source)
  return file
}
