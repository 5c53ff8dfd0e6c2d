// Lands a command's changes in the project and in each added folder. Each is judged and landed on its own, since it may
// be another repository on another file system.
import { join, resolve } from 'node:path'
import { holds } from '../common/files.js'
import type { Place } from './layout.js'
import { inTurn } from './turns.js'
import { type Outcome, type WriteBack, writeBack } from './write-back.js'

export async function writeBackEverywhere(job: WriteBack, signal: AbortSignal): Promise<Outcome> {
  const { layout } = job
  const places: Place[] = [layout, ...layout.added]
  const tops = places
    .flatMap((place) => [place.root, place.repository?.commonDir ?? place.root].map((top) => ({ place, top })))
    .sort((left, right) => right.top.length - left.top.length)
  const placeOf = (path: string): Place => tops.find(({ top }) => holds(top, path))?.place ?? layout
  const jobs = places
    .map((place) => ({ place, changes: job.changes.filter(({ path }) => placeOf(path) === place) }))
    .filter(({ changes }) => changes.length > 0)

  const all: Outcome = { wrote: [], notes: [], blocks: [] }
  for (const [at, { place, changes }] of jobs.entries()) {
    const isAdded = place !== layout
    const own: WriteBack = {
      ...job,
      layout: { ...layout, ...place },
      changes,
      starts: new Map([...job.starts].filter(([{ root }]) => placeOf(root) === place)),
      ...(isAdded && { isRepositoryGone: false, copies: join(job.keep, 'added', place.root) }),
    }
    const outcome = await inTurn(`write-back ${place.repository?.commonDir ?? place.root}`, signal, () =>
      writeBack(own),
    )
    // Only while nothing has landed can the command run again.
    if (at === 0 && outcome.overtaken) return outcome
    const shown = (path: string): string => (isAdded ? resolve(place.cwd, path) : path)
    all.wrote = all.wrote.concat(outcome.wrote.map(shown))
    all.blocks = all.blocks.concat(outcome.blocks.map((block) => ({ ...block, what: shown(block.what) })))
    all.notes.push(...outcome.notes.map((note) => (isAdded || jobs.length > 1 ? `In ${place.cwd}: ${note}` : note)))
    all.failed ||= outcome.failed
  }
  return all
}
