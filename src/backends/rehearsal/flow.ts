// Follows untrusted text through a rehearsal. The made-up answer of an agent that can read the web or an MCP server
// carries a mark, and so does the answer of each agent whose prompt holds one. A page can give orders to whoever is
// shown its words, so the operator is warned when a mark reaches an agent that can act on them.
import { createHash } from 'node:crypto'
import { printableLine } from '../../common/text.js'
import type { AgentRequest } from '../../contract/backend.js'
import { DEFAULT_POLICY } from '../../contract/policy.js'
import { canWrite } from '../../policy/tool-names.js'

/** Letters and digits alone, so that it outlasts quoting, slugs and changes of case. */
const MARK = /zq[\da-z]{5}/gi
const MOST_WARNINGS = 20
const MOST_STEPS_SHOWN = 6

/** An agent on the way from a source, which is the first. */
interface Step {
  name: string
  /** The same for the agents of one fan-out. */
  kind: string
  source: { kind: string; reads: string }
  length: number
  from?: Step
}

function abilities(request: AgentRequest): { reads: string[]; acts: string[] } {
  const { tools = [], limitedTools = [], mcpTools = [], policy = DEFAULT_POLICY, definition } = request
  const has = (tool: string): boolean => [...tools, ...limitedTools].some((each) => each === tool)
  const reaches = has('WebFetch') || (has('Bash') && (policy.network || policy.hosts !== undefined))
  const hasMcp = mcpTools.length > 0
  const changesNothing = ['Edit', 'Write'].every((tool) => definition?.disallowedTools?.includes(tool))
  const writes = policy.allow !== 'read' && !changesNothing && canWrite(tools, request)
  const runsOutside = has('Bash') && (policy.allow === 'shell' || policy.outside !== undefined)
  const only = (entries: Record<string, boolean>): string[] => Object.keys(entries).filter((key) => entries[key])
  return {
    reads: only({ 'the web': reaches || has('WebSearch'), 'an MCP server': hasMcp }),
    acts: only({ write: writes, 'run outside the wall': runsOutside, send: reaches || hasMcp }),
  }
}

function nameOf({ label, phase, agentId }: AgentRequest): string {
  const quoted = (text: string): string => `"${printableLine(text.replace(/-?zq[\da-z]{5}-?/gi, ''), 60)}"`
  return `${label ? quoted(label) : `agent ${agentId}`}${phase ? ` in ${quoted(phase)}` : ''}`
}

function describe(last: Step, acts: string[]): string {
  const names: string[] = []
  for (let step: Step | undefined = last; step; step = step.from) names.unshift(step.name)
  if (names.length > MOST_STEPS_SHOWN) names.splice(3, names.length - 5, `${names.length - 5} more`)
  return `untrusted-flow: text from ${last.source.reads} reaches an agent that can ${acts.join(' and ')}: ${names.join(' → ')}. A page or a tool's result could give it orders. Narrow that call's tools, or pass it only numbers and fixed choices.`
}

/** The marks of one run. */
export class Flow {
  readonly #steps = new Map<string, Step>()
  readonly #warned = new Set<string>()

  /** The mark for this call's answer, if it needs one, and a warning for each new way into it. */
  follow(request: AgentRequest, question: string): { mark?: string; warnings: string[] } {
    const { prompt, schema, label = '', phase, tools, limitedTools, mcpTools } = request
    const { reads, acts } = abilities(request)
    const found = this.#steps.size === 0 ? [] : (`${prompt} ${JSON.stringify(schema ?? '')}`.match(MARK) ?? [])
    const earlier = [...new Set(found.map((mark) => mark.toLowerCase()))].flatMap((mark) => this.#steps.get(mark) ?? [])
    if (reads.length === 0 && earlier.length === 0) return { warnings: [] }

    const name = nameOf(request)
    const kind = JSON.stringify([
      phase,
      /^\p{L}{0,40}/u.exec(label.replace(MARK, ''))?.[0],
      tools,
      limitedTools,
      mcpTools,
    ])
    const ways = earlier
      .sort((a, b) => a.length - b.length)
      .map((from): Step => ({ name, kind, source: from.source, length: from.length + 1, from }))
    const warnings = ways.filter((way) => acts.length > 0 && this.#isNew(way)).map((way) => describe(way, acts))

    const step =
      reads.length > 0 ? { name, kind, source: { kind, reads: reads.join(' or ') }, length: 1 } : (ways[0] as Step)
    // Items of a structured answer must repeat from round to round, or a script's de-duplication would never end.
    const identity = schema
      ? [kind, step.source.kind, label.replace(MARK, '').replace(/\d/g, ''), schema]
      : [kind, question]
    const digest = createHash('sha256').update(JSON.stringify(identity)).digest()
    const mark = `zq${digest.readUInt32LE().toString(36).padStart(5, '0').slice(-5)}`
    if (!this.#steps.has(mark)) this.#steps.set(mark, step)
    return { mark, warnings }
  }

  #isNew({ source, kind }: Step): boolean {
    const { size } = this.#warned
    return size < MOST_WARNINGS && this.#warned.add(source.kind + kind).size > size
  }
}
