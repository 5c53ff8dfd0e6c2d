import { GUIDELINE_AGENTS, type SizeGuideline } from '../../authoring/guide.js'
import { count } from '../../common/text.js'
import { totalTokens } from '../../common/usage.js'
import type { RunState } from '../../run/run-state.js'
import { formatTokens } from './figures.js'

const LARGE_AGENTS = 25
const LARGE_TOKENS = 1_500_000

/** The `Large workflow` warning, once a run deserves it. `guideline` counts only where the operator set one. */
export function largeWorkflowWarning(state: RunState, guideline?: SizeGuideline): string | undefined {
  const byCount = manyAgentsWarning(state.counts.total, guideline)
  if (byCount) return byCount
  const projected = projectedTokens(state)
  return projected > LARGE_TOKENS ? `Large workflow: about ${formatTokens(projected)} tokens projected.` : undefined
}

/** The same by count alone, which is all that a rehearsal can tell. */
export function manyAgentsWarning(agents: number, guideline?: SizeGuideline): string | undefined {
  const most = (guideline && GUIDELINE_AGENTS[guideline]) ?? LARGE_AGENTS
  return agents > most ? `Large workflow: more than ${count(most, 'agent')}.` : undefined
}

/** What has been spent, plus the mean of the finished agents for each one that has yet to finish. */
function projectedTokens({ agents, usage }: RunState): number {
  const finished = agents.filter(({ status }) => status === 'done').map((agent) => totalTokens(agent.usage) ?? 0)
  const mean = finished.reduce((sum, tokens) => sum + tokens, 0) / Math.max(1, finished.length)
  const toCome = agents.filter(({ status }) => status === 'queued' || status === 'running').length
  return (totalTokens(usage) ?? 0) + mean * toCome
}
