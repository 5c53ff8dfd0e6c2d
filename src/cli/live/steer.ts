import { cordonError } from '../../contract/errors.js'
import { liveOwner } from '../../journal/lock.js'
import { followRun, sendControl } from '../../operator/live/client.js'
import { tell } from '../../operator/output.js'
import type { DriveFlags } from '../../operator/run-flags.js'
import { targetAgent, targetRun } from '../../operator/target-run.js'
import { latestState } from '../../run/stored-run.js'

export async function pauseRun(wanted: string): Promise<void> {
  const { runId, runDir } = await targetRun(wanted)
  await sendControl(runDir, { type: 'pause' })
  tell(`Paused: running agents go on, and no new one starts. To go on: cordon unpause ${runId}`)
}

export async function unpauseRun(wanted: string): Promise<void> {
  const { runId, runDir } = await targetRun(wanted)
  await sendControl(runDir, { type: 'unpause' })
  tell(`Run ${runId} goes on.`)
}

/** Stops one agent, or the run. Then it returns once the run has let go of its journal, so that a resume can follow at once. */
export async function stop(wanted: string, agent?: string): Promise<void> {
  if (agent !== undefined) return steerAgent('stop-agent', wanted, agent)
  const { runId, runDir } = await targetRun(wanted)
  await sendControl(runDir, { type: 'stop' })
  await runEnd(runDir)
  const { status } = (await latestState(runDir)).outcome(runId)
  tell(status === 'stopped' ? `Stopped. To go on: cordon resume ${runId}` : `The run had just ${status}.`)
}

/** In a run that has ended, this is a resume. */
export async function rerunAgent(run: string, agent: string, flags: DriveFlags): Promise<void> {
  const { runId, runDir } = await targetRun(run)
  if (liveOwner(runDir)) return steerAgent('restart-agent', runId, agent)
  await (await import('../stored/resume.js')).resumeRun(runId, { ...flags, rerun: [agent] })
}

async function steerAgent(type: 'stop-agent' | 'restart-agent', run: string, agent: string): Promise<void> {
  const { runDir } = await targetRun(run)
  const agentId = await targetAgent(runDir, agent)
  if (await sendControl(runDir, { type, agentId })) {
    tell(
      type === 'stop-agent'
        ? `Stopped agent #${agentId}: the script gets null for it.`
        : `Restarted agent #${agentId}.`,
    )
    return
  }
  const status = (await latestState(runDir)).agents[agentId]?.status
  if (!status)
    throw cordonError('unknown-agent', `The run has no agent #${agentId}. \`cordon watch\` shows each with its number.`)
  const isKept = type === 'restart-agent' && (status === 'done' || status === 'reused')
  const fix =
    status === 'failed'
      ? ' `cordon resume` runs it again once the run has ended.'
      : isKept
        ? ' `cordon rerun` takes it once the run has ended.'
        : ''
  throw cordonError('agent-not-running', `Agent #${agentId} is not running: it is ${status}.${fix}`)
}

/** Settles when the run is over, however it ends. */
export async function runEnd(runDir: string): Promise<void> {
  for await (const _event of followRun(runDir, false));
}
