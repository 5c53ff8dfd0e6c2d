// Cordon's tools for a back end that is somebody else's code. It wraps that code, so that the trait, the check before a
// run and the end of a try cannot be forgotten, and no tool runs off the record.
import type { AgentReply, AgentRequest, Backend, BackendContext, BackendTraits } from '../../contract/backend.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { borrowTools, checkTools, type Toolbox } from '../../tools/toolbox.js'

/** A tool to offer the model. */
export interface LentTool {
  name: string
  description: string
  inputSchema: JsonSchema
  isReadOnly: boolean
}

/** Cordon's tools, for one try. */
export interface LentTools {
  /** All that this agent may use or ask for. Give the model these and no others. */
  tools: LentTool[]
  /** For the system prompt: the agent's role and definition, the instruction files, the skills and the environment. */
  instructions: string
  /** Does one use, under the policy. Never rejects: a denial or a mistake is text for the model, with `isError`. */
  call(name: string, input: unknown): Promise<{ text: string; isError: boolean }>
}

/** One try of an agent that has Cordon's tools. */
export type AgentWithTools = (
  request: AgentRequest,
  context: BackendContext,
  lent: LentTools,
) => Promise<AgentReply> | AgentReply

/** What a back end with Cordon's tools says of itself. */
export interface TraitsWithTools extends Omit<BackendTraits, 'borrowsTools' | 'ownWorktrees' | 'describe'> {
  /** All that decides an answer beside `name` and the request, such as your default model and system prompt. `reuse: 'inputs'` reuses no result of another. */
  service?: Json
}

export function withTools(agent: AgentWithTools, { service, ...traits }: TraitsWithTools = {}): Backend {
  const backend: Backend = async (request, context) => {
    const toolbox = await borrowTools(request, context)
    context.signal.throwIfAborted()
    const uses: Promise<unknown>[] = []
    let isOver = false
    const call: LentTools['call'] = async (name, input) => {
      if (isOver) return { text: 'This try is over, and its tools with it.', isError: true }
      const use = toolbox.call(String(name), input)
      uses.push(use.then(() => {}))
      const { text, isError = false } = await use
      return { text, isError }
    }
    // The schemas are shared between agents, and providers' clients edit what they are given.
    const tools = structuredClone(toolbox.offered)
    try {
      return await agent(request, context, {
        tools,
        instructions: agentBriefing(request, toolbox),
        call,
      })
    } finally {
      isOver = true
      await Promise.all(uses)
    }
  }
  backend.traits = {
    ...traits,
    borrowsTools: true,
    describe: ({ model, effort }) => ({ service: ['lent', traits.name, service], model, effort, tools: () => ({}) }),
    async preflight(run) {
      await traits.preflight?.(run)
      await checkTools(run)
    },
  }
  return backend
}

const ROLE =
  'You are one agent in an automated workflow. A program reads your final message, so make it the answer itself, complete, and ask no questions.'

/** What every agent is told beside its prompt. Calls that share a prompt cache get the same text. */
export function agentBriefing({ askableTools, definition }: AgentRequest, tools: Toolbox): string {
  const askable = askableTools.filter((tool) => tools.has(tool))
  const asking = `Each use of ${askable.join(', ')} waits for a person's approval. Use them only when the task cannot be done without.`
  return [ROLE, tools.briefing, askable.length > 0 && asking, ...tools.background, definition?.instructions]
    .filter(Boolean)
    .join('\n\n')
}

/** Whether an agent may have a search that its provider runs without asking. The operator is told when one is withheld. */
export function maySearch(
  tools: Toolbox,
  request: AgentRequest,
  report: BackendContext['report'],
  backend: string,
): boolean {
  if (tools.givesOutright('WebSearch')) return true
  const message = `Agents on ${backend} have no WebSearch while a hook must see each use of it, or a rule denies a domain.`
  if (tools.has('WebSearch') && request.tools.includes('WebSearch')) report({ type: 'notice', message })
  return false
}
