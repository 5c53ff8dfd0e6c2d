import type { AgentAudit, RunAudit } from './audit.js'
import { agentRows, reachRows, rowLines } from './audit-text.js'
import { type Content, html, type Markup } from './markup.js'

/** For all agents' rows together. Each row is kept, and the longest are cut until they fit. */
const MOST_BYTES = 6_000_000
const LONGEST = 8192
const SHORTEST = 64

export function reachSection(audit: RunAudit): Markup {
  const rows = reachRows(audit).map(([kind, text]) => html`<dt>${kind}</dt><dd>${text}</dd>`)
  return html`<h2>Reach${audit.attempts.length > 1 && ', over all attempts'}</h2><dl class="card facts reach">${rows}</dl>`
}

/** Gives what an agent did, for its place in the timeline. */
export function auditSections(audit: RunAudit): (attempt: number, agentId: number) => Content {
  const section = (agent: AgentAudit | undefined, most: number): Markup | undefined => {
    const lines = agent ? rowLines(agentRows(agent, most)) : []
    return lines.length > 0 ? html`<h3>What it did</h3><pre class="audit">\n${lines.join('\n')}</pre>` : undefined
  }
  const fits = (most: number): boolean => {
    let left = MOST_BYTES
    return audit.agents.every((agent) => {
      left -= Buffer.byteLength(section(agent, most)?.source ?? '')
      return left >= 0
    })
  }
  let most = LONGEST
  while (most > SHORTEST && !fits(most)) most /= 2
  return (attempt, agentId) => section(audit.agentsOf(attempt)[agentId], most)
}
