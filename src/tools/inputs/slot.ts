import { digestOf } from '../../common/digest.js'
import type { AgentRequest, BackendDescription } from '../../contract/backend.js'
import type { AgentInputs } from '../../contract/inputs.js'
import type { Json } from '../../contract/json.js'

export const modelDigest = ({ service, model, effort }: BackendDescription): string =>
  digestOf(JSON.stringify([service, model, effort]))

/** What the run asks of a trace. */
export interface SealableTrace {
  /** Whether a later attempt could go on with its conversation. */
  readonly canGoOn: boolean
  /** Takes all that the agent has seen so far, and gives what seals that with its outcome. Sealing is the dear part. */
  soFar(request: AgentRequest): (result: Json, answeredBy?: string) => AgentInputs | undefined
}

/** Where the run and a call's tools meet. The tools put the trace in it, so a run that lends none loads none of that. */
export class TraceSlot {
  trace: SealableTrace | undefined
  ownRunOnly: string | undefined
  unusable: string | undefined
  denied: boolean | undefined
  /** Each prompt that the run has given the back end. */
  readonly prompts = new Set<string>()
  /** Takes the conversation after each finished turn, from a back end that can go on with one. */
  onTurn: ((messages: Json[]) => void) | undefined
  readonly model: string

  /** `earlier` is what the agent had seen when it was cut short. */
  constructor(
    readonly call: () => string,
    private readonly described: BackendDescription,
    readonly earlier?: AgentInputs,
  ) {
    this.model = modelDigest(described)
  }

  /** A host's wrapper may change a request in a way that the description does not show. */
  isAsDescribed({ prompt, model, effort }: AgentRequest): boolean {
    return this.prompts.has(prompt) && model === this.described.model && effort === this.described.effort
  }
}
