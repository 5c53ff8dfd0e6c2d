import { replaceLinkedFile } from '../../common/replace-file.js'
import { count, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import type { RunEvent } from '../../contract/events.js'
import { liveOwner } from '../../journal/lock.js'
import { eventShortener } from '../../operator/live/shorten-events.js'
import { columnsOf, print, printJson, tell } from '../../operator/output.js'
import { targetRun } from '../../operator/target-run.js'
import { attemptRecord, chooseAttempt, standingOf } from '../../run/stored-run.js'
import { type AgentAudit, type RunAudit, readAudit } from '../../views/audit.js'
import { narrowestPolicy } from '../../views/narrowest.js'
import { RunStory } from '../../views/run-story.js'
import { renderAgent, renderAttempt, type ShownAttempt } from '../../views/text/attempt.js'

export interface ShowFlags {
  agent?: number
  attempt?: number
  json?: boolean
  html?: string | true
}

export async function showRun(name: string, flags: ShowFlags): Promise<void> {
  const { runId, runDir } = await targetRun(name)
  if (flags.html !== undefined) return writePage(runDir, liveOwner(runDir) !== undefined, flags.html)

  const chosen = await chooseAttempt(runDir, flags.attempt)
  const { attempt, attempts } = chosen
  if (flags.attempt === undefined && attempt !== attempts) {
    tell(`Attempt ${attempt} stands, since no later one brought a result. For the latest, add --attempt ${attempts}.`)
  }
  const { story, agentEvents, audit } = await readStory(runDir, attempt, flags.agent)
  const { started, status } = standingOf(story.state, chosen)
  if (status === 'interrupted') story.end()

  const columns = columnsOf(process.stdout)
  if (flags.agent !== undefined) {
    const agent = story.agents[flags.agent]
    if (!agent) throw cordonError('usage', `The attempt has ${count(story.agents.length, 'agent')}, counted from 0.`)
    const did = audit.agentsOf(attempt)[flags.agent] as AgentAudit
    return flags.json
      ? printJson({ ...agent.state, events: agentEvents, audit: did })
      : print(renderAgent(agent, did, columns))
  }
  const shown: ShownAttempt = { story, started, status, attempts, audit }
  if (flags.json) printJson(attemptAsJson(runId, shown))
  else print(renderAttempt(runId, shown, columns))
}

/** Only the wanted agent's text is kept whole, so that a large run fits in memory. */
async function readStory(
  runDir: string,
  attempt: number,
  agent: number | undefined,
): Promise<{ story: RunStory; agentEvents: RunEvent[]; audit: RunAudit }> {
  const shorten = eventShortener({ each: 0, total: 0 })
  const story = new RunStory()
  const agentEvents: RunEvent[] = []
  const wanted = {
    apply(event: RunEvent): void {
      const ofAnother = 'agentId' in event && event.agentId !== agent
      const kept = ofAnother ? shorten(event) : event
      if (kept) story.apply(kept)
      if ('agentId' in event && !ofAnother) agentEvents.push(event)
    },
  }
  const audit = await readAudit(runDir, (started) => (started.attempt === attempt ? wanted : undefined))
  return { story, agentEvents, audit }
}

function attemptAsJson(runId: string, { story, audit, ...standing }: ShownAttempt): object {
  return {
    ...attemptRecord(runId, story.state, standing),
    audit: {
      reach: audit.isBlind ? undefined : audit.reach(),
      narrowest: narrowestPolicy(audit),
      agents: audit.agents,
    },
  }
}

async function writePage(runDir: string, live: boolean, file: string | true): Promise<void> {
  const { renderHtmlReport } = await import('../../views/html/page.js')
  const page = await renderHtmlReport(runDir, { live })
  if (file === true || file === '-') return print(page)
  replaceLinkedFile(file, page)
  tell(`Wrote ${printableLine(file, 4096)}. It holds the run's prompts and answers.`)
}
