// Cordon's tools for a back end that is somebody else's code. It wraps that code, so that the trait, the check before a
// run and the end of a try cannot be forgotten, and no tool runs off the record.
import type { AgentReply, AgentRequest, Backend, BackendContext, BackendTraits } from '../../contract/backend.js'
import type { Json, JsonSchema } from '../../contract/json.js'
import { borrowTools, checkTools } from '../../tools/toolbox.js'
import { agentBriefing } from './lending.js'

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
