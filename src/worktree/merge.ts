import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Git } from '../git/git.js'
import { type Change, type Entry, LINK, sameEntry } from '../git/paths.js'

const OURS = 'your tree'

export interface Merge {
  /** What the file becomes, or nothing when it goes. After a conflict, the text with markers, if it can take them. */
  entry?: Entry
  conflict?: string
}

export interface MergeTools {
  git: Git
  /** A folder for the three versions. */
  scratch: string
  /** Names the patch's side in conflict markers. */
  name: string
}

/** Merges a patch's change to one file with what has become of that file since the agent saw it. */
export async function mergeFile({ before, after }: Change, ours: Entry | undefined, tools: MergeTools): Promise<Merge> {
  if (sameEntry(ours, before) || sameEntry(ours, after)) return { entry: after }
  if (!ours) return { conflict: 'the patch changes it, but it is gone' }
  if (!after) return { conflict: 'the patch deletes or moves it, but it has changed' }
  if ([before, after, ours].some((entry) => entry?.mode === LINK)) return { conflict: 'both sides changed a link' }

  const mode = after.mode === before?.mode ? ours.mode : after.mode
  if (ours.id === before?.id || ours.id === after.id) return { entry: { mode, id: after.id } }
  if (after.id === before?.id) return { entry: { mode, id: ours.id } }

  const { git, scratch, name } = tools
  const [current, original, patched] = await Promise.all([
    copyOut(git, ours, join(scratch, 'ours')),
    copyOut(git, before, join(scratch, 'before')),
    copyOut(git, after, join(scratch, 'after')),
  ])
  // Markers inside markers are beyond mending.
  if (current.content.includes(`<<<<<<< ${OURS}`)) return { conflict: 'it holds markers of an earlier conflict' }
  const labels = ['-L', OURS, '-L', 'before', '-L', name]
  const { status, output } = await git(['merge-file', '-p', ...labels, current.file, original.file, patched.file], {
    accept: () => true,
  })
  // The status is the number of conflicts, up to 127.
  if (status > 127) return { conflict: 'both sides changed a binary file' }
  const stored = await git(['hash-object', '-w', '--no-filters', '--stdin'], { input: output })
  const entry = { mode, id: stored.output.toString().trim() }
  if (status === 0) return { entry }
  return { conflict: before ? 'both sides changed the same lines' : 'both sides created it', entry }
}

/** Whether a file still has the conflict markers that this patch left in it. */
export async function holdsMarkers(entry: Entry | undefined, { git, name }: MergeTools): Promise<boolean> {
  const content = await contentOf(git, entry)
  return ['\n', '\r'].some((end) => content.includes(`>>>>>>> ${name}${end}`))
}

async function contentOf(git: Git, entry: Entry | undefined): Promise<Buffer> {
  return entry ? (await git(['cat-file', 'blob', entry.id])).output : Buffer.alloc(0)
}

async function copyOut(git: Git, entry: Entry | undefined, file: string): Promise<{ file: string; content: Buffer }> {
  const content = await contentOf(git, entry)
  await writeFile(file, content)
  return { file, content }
}
