import { CordonError } from '../../contract/errors.js'
import { liveOwner } from '../../journal/lock.js'
import { findRun, listRuns, type StoredRun } from '../../journal/runs.js'
import { stateDirs } from '../../policy/folders.js'
import { latestState } from '../../run/run-summary.js'

/** The run that a command names. With no name: the latest that is live, or else the last. */
export function targetRun(wanted: string | undefined): StoredRun {
  const { runs } = stateDirs()
  if (wanted !== undefined) return findRun(runs, wanted)
  return listRuns(runs).find(({ runDir }) => liveOwner(runDir)) ?? findRun(runs, 'last')
}

/** The id of the agent that a command names, by its number or its label. */
export async function targetAgent(runDir: string, wanted: string): Promise<number> {
  if (/^#?\d{1,9}$/.test(wanted)) return Number(wanted.replace('#', ''))
  const labelled = (await latestState(runDir)).agents.filter(({ label }) => label === wanted)
  const unfinished = labelled.filter(({ endedAt }) => endedAt === undefined)
  const [agent, ...others] = unfinished.length > 0 ? unfinished : labelled.slice(-1)
  if (!agent)
    throw new CordonError(
      'unknown-agent',
      `No agent is labelled "${wanted}". \`cordon watch\` shows each with its number.`,
    )
  if (others.length === 0) return agent.agentId
  const numbers = unfinished
    .slice(0, 10)
    .map(({ agentId }) => agentId)
    .join(', ')
  throw new CordonError(
    'unknown-agent',
    `${unfinished.length} agents are labelled "${wanted}". Give a number instead: ${numbers}.`,
  )
}
