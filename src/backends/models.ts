import { printableLine } from '../common/text.js'
import type { AgentRequest, Backend, BackendTraits } from '../contract/backend.js'
import { AgentError } from '../contract/errors.js'
import { ALIASES, type Dialect, TIERS, type Tier } from './dialects.js'
import { lacksModel } from './shared/http-errors.js'

/** The operator's own names for a back end's models and efforts. */
export interface ModelMaps {
  /** The model that a script's name stands for, such as `{ sonnet: 'my-model' }`. `default` is for calls that name none. */
  models?: Record<string, string>
  /** The same for efforts. */
  efforts?: Record<string, string>
}

type ModelNames = ModelMaps & { name?: string; dialect?: Dialect }

interface Choice {
  value?: string
  notice?: string
}

// A script's name ends up in an argument list or a URL: it must be no option, and climb no path.
const MODEL_ID = /^(?!.*\.\.)[A-Za-z0-9][\w.:/@+[\]-]{0,199}$/

/**
 * Gives `backend` each request with the model and effort in its own words, and reports what it cannot honour.
 * One with no `dialect` takes the script's words as data.
 */
export function withModelNames(
  backend: Backend,
  dialect: Dialect | undefined,
  { models, efforts }: ModelMaps,
): Backend {
  const names = { name: backend.traits?.name, dialect, models, efforts }
  const named: Backend = ({ model: askedModel, effort: askedEffort, ...request }, context) => {
    const model = chooseModel(askedModel, names)
    const effort = chooseEffort(askedEffort, names)
    for (const { notice } of [model, effort]) if (notice) context.report({ type: 'notice', message: notice })
    const asking: Backend = dialect && askedModel === undefined ? onDefaultModel(backend) : backend
    return asking(
      {
        ...request,
        ...(model.value !== undefined && { model: model.value }),
        ...(effort.value !== undefined && { effort: effort.value }),
      },
      context,
    )
  }
  named.traits = renamingModels(backend.traits, ({ model, effort }) => ({
    model: chooseModel(model, names).value,
    effort: chooseEffort(effort, names).value,
  }))
  return named
}

/** For a wrapper that changes a request's model or effort: the same traits, which are told them as changed. */
export function renamingModels(
  traits: BackendTraits | undefined,
  choose: (request: Partial<AgentRequest>) => Pick<AgentRequest, 'model' | 'effort'>,
): BackendTraits | undefined {
  if (!traits) return traits
  const renamed = { ...traits }
  const rename = (model: string | undefined): string | undefined => choose({ model }).model
  if (traits.preflight)
    renamed.preflight = (run) => traits.preflight?.(run.models ? { ...run, models: run.models.map(rename) } : run)
  if (traits.describe) renamed.describe = (request) => traits.describe?.({ ...request, ...choose(request) })
  return renamed
}

/** For calls that name no model. If the provider lacks the operator's default, all of them would fail, so the run stops. */
export function onDefaultModel(backend: Backend): Backend {
  return async (request, context) => {
    try {
      return await backend(request, context)
    } catch (error) {
      if (!(error instanceof AgentError && lacksModel(error))) throw error
      const message = `The provider does not serve the default model (${error.message}). Name another with --model.`
      throw new AgentError('setup', message, { usage: error.usage })
    }
  }
}

/** The tier that a name such as `Opus`, `sonnet[1m]` or `claude-3-5-haiku-latest` belongs to. */
export function tierOf(model: string): Tier | undefined {
  const words = model.toLowerCase().split(/[^a-z]+/)
  return (
    ALIASES.get(model.toLowerCase()) ??
    TIERS.find((tier) => (words[0] === 'claude' ? words.includes(tier) : words[0] === tier))
  )
}

function chooseModel(asked: string | undefined, { name, dialect, models }: ModelNames): Choice {
  const fallback = lookUp(models, 'default') ?? dialect?.defaultModel
  if (asked === undefined) return { value: fallback }
  const mapped = lookUp(models, asked)
  if (mapped !== undefined || !dialect) return { value: mapped ?? asked }
  if (['', 'inherit', 'default'].includes(asked.toLowerCase())) return { value: fallback }

  const instead = (value: string | undefined): Choice => ({
    value,
    notice: `The ${name} back end has no model "${printableLine(asked, 80)}", so ${value ?? 'its default model'} answers. Map the name under "models.${name}" in settings.`,
  })
  if (!MODEL_ID.test(asked)) return instead(fallback)
  const tier = tierOf(asked)
  const isClaudeId = /^claude-/i.test(asked)
  if (!tier || (isClaudeId && !dialect.lacksClaude)) return { value: asked }
  const exact = asked.toLowerCase() === tier
  if (dialect.tiers === 'own') return { value: exact ? tier : asked }
  const model = lookUp(models, tier) ?? dialect.tiers[tier]
  return exact && model ? { value: model } : instead(model ?? fallback)
}

function chooseEffort(asked: string | undefined, { name, dialect, efforts }: ModelNames): Choice {
  if (asked === undefined) return { value: lookUp(efforts, 'default') }
  const mapped = lookUp(efforts, asked)
  if (mapped !== undefined || !dialect) return { value: mapped ?? asked }
  if (dialect.efforts.includes(asked.toLowerCase())) return { value: asked.toLowerCase() }
  return {
    value: lookUp(efforts, 'default'),
    notice: `The ${name} back end has no effort "${printableLine(asked, 80)}", so its default applies. Map it under "efforts.${name}" in settings.`,
  }
}

function lookUp(map: Record<string, string> | undefined, name: string): string | undefined {
  return Object.entries(map ?? {}).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1]
}
