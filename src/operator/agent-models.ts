// Chooses each agent's model and effort in Claude Code's order for subagents. It stands in front of the back end, as
// `--model` does, so a call's key is what the script asked for and a stored run resumes whatever is set.

import { EFFORTS } from '../backends/dialects.js'
import { renamingModels } from '../backends/models.js'
import { printableLine } from '../common/text.js'
import type { AgentRequest, Backend } from '../contract/backend.js'
import type { ModelChoices } from '../workspace/settings/schema.js'

const unlessInherited = (name: string | undefined): string | undefined =>
  name?.toLowerCase() === 'inherit' ? undefined : name

/** `undefined` leaves it to `--model` and then to the back end, which stand for Claude Code's main conversation. */
function modelFor(
  { model, definition }: Pick<AgentRequest, 'model' | 'definition'>,
  choices: ModelChoices,
): string | undefined {
  const forced = unlessInherited(choices.workflowSubagentModel)
  const usual = unlessInherited(choices.subagentModel)
  if (forced !== undefined || choices.subagentModelForce) return forced ?? usual
  const inherits = definition?.inheritsModel || definition?.name === 'Explore' || definition?.name === 'Plan'
  return model ?? (inherits ? undefined : usual)
}

/** Claude Code's lists hold families, such as `opus`, and ids. They say nothing of another vendor's models. */
function isAvailable(model: string, { availableModels, deniedModels = [] }: ModelChoices): boolean {
  const words = (name: string): string => `-${name.toLowerCase().replace(/[^a-z\d]+/g, '-')}-`
  const within = (inner: string, outer: string): boolean => words(outer).includes(words(inner).replace(/-+$/, '-'))
  if (!/claude|haiku|sonnet|opus|fable/i.test(model)) return true
  if (deniedModels.some((name) => within(name, model))) return false
  return availableModels?.some((name) => within(name, model) || within(model, name)) ?? true
}

function effortFor(
  { effort }: Pick<AgentRequest, 'effort'>,
  { forcedEffort, subagentEffort, maxEffortLevel }: ModelChoices,
): string | undefined {
  const wanted = forcedEffort ?? effort ?? subagentEffort
  const rank = (level: string | undefined): number => (EFFORTS as readonly string[]).indexOf(level?.toLowerCase() ?? '')
  if (forcedEffort !== undefined && rank(forcedEffort) < 0) return undefined
  return maxEffortLevel && rank(wanted) > rank(maxEffortLevel) ? maxEffortLevel : wanted
}

export function withModelChoices(backend: Backend, choices: ModelChoices = {}): Backend {
  if (Object.values(choices).every((value) => value === undefined)) return backend
  const choose = (request: Partial<AgentRequest>): Pick<AgentRequest, 'model' | 'effort'> => {
    const chosen = modelFor(request, choices)
    const model = chosen === undefined || isAvailable(chosen, choices) ? chosen : undefined
    return { model, effort: effortFor(request, choices) }
  }
  const choosing: Backend = (request, context) => {
    const { model, effort } = choose(request)
    const tell = (what: string, asked: string | undefined, given: string | undefined): void => {
      if (asked === undefined || asked === given) return
      const message = `The ${what} "${printableLine(asked, 80)}" gives way to ${given ?? 'the default'}, as your settings say. \`cordon config\` shows which.`
      context.report({ type: 'notice', message })
    }
    tell('model', request.model ?? modelFor(request, choices), model)
    tell('effort', request.effort, effort)
    return backend({ ...request, model, effort }, context)
  }
  return Object.assign(choosing, { traits: renamingModels(backend.traits, choose) })
}
