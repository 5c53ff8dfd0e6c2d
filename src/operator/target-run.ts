import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { liveOwner } from '../journal/lock.js'
import { findRun, listStoredRuns, meansLast, type StoredRun } from '../journal/runs.js'
import { projectRoot, realPath, stateDirs } from '../policy/folders.js'
import { folderOfRun, latestState } from '../run/stored-run.js'
import { tell } from './output.js'

/**
 * The run that a command names. `last` is the latest of this project, or else the latest of any, with a notice. With no
 * name, one that is live comes before the others.
 */
export async function targetRun(wanted: string | undefined): Promise<StoredRun> {
  const { runs: runsDir } = stateDirs()
  if (wanted !== undefined && !meansLast(wanted)) return findRun(runsDir, wanted)
  const stored = listStoredRuns(runsDir)
  const live = wanted === undefined ? stored.filter(({ runDir }) => liveOwner(runDir)) : []
  const runs = [...new Set([...live, ...stored])]
  const projectOf = (folder: string): string => projectRoot(realPath(folder))
  const here = projectOf('.')
  for (const run of runs) {
    const folder = await folderOfRun(run.runDir)
    if (folder !== undefined && projectOf(folder) === here) return run
  }
  const other = runs[0] ?? findRun(runsDir, 'last')
  const folder = await folderOfRun(other.runDir)
  const project = folder === undefined ? 'an unknown project' : printableLine(folder, 4096)
  tell(`This project has no run. Taking ${other.runId}, the latest of any, which is of ${project}.`)
  return other
}

/** The id of the agent that a command names, by its number or its label. */
export async function targetAgent(runDir: string, wanted: string): Promise<number> {
  if (/^#?\d{1,9}$/.test(wanted)) return Number(wanted.replace('#', ''))
  const labelled = (await latestState(runDir)).agents.filter(({ label }) => label === wanted)
  const unfinished = labelled.filter(({ endedAt }) => endedAt === undefined)
  const [agent, ...others] = unfinished.length > 0 ? unfinished : labelled.slice(-1)
  if (!agent)
    throw cordonError('unknown-agent', `No agent is labelled "${wanted}". \`cordon watch\` shows each with its number.`)
  if (others.length === 0) return agent.agentId
  const numbers = unfinished
    .slice(0, 10)
    .map(({ agentId }) => agentId)
    .join(', ')
  throw cordonError(
    'unknown-agent',
    `${unfinished.length} agents are labelled "${wanted}". Give a number instead: ${numbers}.`,
  )
}
