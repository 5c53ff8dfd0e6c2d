import { readFile } from 'node:fs/promises'
import { CordonError, messageOf } from '../../contract/errors.js'
import { printable, printableLine } from '../../contract/text.js'
import type { PatchChoice, StoredPatch } from '../../run/patches/stored.js'
import { print, printJson } from '../output.js'
import { agentName } from '../render/figures.js'
import { openPatches } from './open.js'

export interface DiffFlags extends PatchChoice {
  stat?: boolean
  json?: boolean
}

// Git's encoding of a binary file's two sides, which tells a reader nothing.
const BINARY_DATA = /(?<=\nGIT binary patch\n)(?:(?:literal|delta) \d+\n(?:[^\n]+\n)*\n){1,2}/g

export async function showPatches(run: string, flags: DiffFlags): Promise<void> {
  const { runId, started, patches } = await openPatches(run, flags)
  if (flags.json) {
    return printJson({
      runId,
      attempt: started.attempt,
      patches: patches.map(({ name: _, file, ...rest }) => ({ ...rest, path: file })),
    })
  }
  for (const patch of patches) {
    print(
      `# Agent ${agentName(patch)}${patch.failure ? ` failed (${patch.failure}): not applied unless asked for` : ''}`,
    )
    if (flags.stat) for (const file of patch.files) print(`  ${printableLine(file, 4096)}`)
    else {
      const content = await read(patch)
      // A pipe gets the exact bytes, which git can apply.
      process.stdout.write(process.stdout.isTTY ? printable(String(content).replace(BINARY_DATA, '')) : content)
    }
  }
}

function read(patch: StoredPatch): Promise<Buffer> {
  return readFile(patch.file).catch((error: unknown) => {
    const mend = 'Show the others with --agent.'
    throw new CordonError('journal-damaged', `The patch of ${patch.name} cannot be read: ${messageOf(error)}. ${mend}`)
  })
}
