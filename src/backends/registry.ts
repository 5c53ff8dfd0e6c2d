import { findPrograms } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import type { Backend } from '../contract/backend.js'
import { cordonError } from '../contract/errors.js'
import { acpCommand } from './acp/command.js'
import { providerVariables } from './api/endpoint.js'
import { BACKEND_NAMES, type BackendName, factsOf } from './catalog.js'
import type { BackendConfig, RouteSettings } from './config.js'
import type { HostLink } from './host/index.js'
import { type ModelMaps, onDefaultModel, renamingModels } from './models.js'
import { type Route, routedBackend } from './router.js'

const pricesOf = ({ prices, api }: Pick<BackendConfig, 'prices' | 'api'>): BackendConfig['prices'] => ({
  ...prices,
  ...api?.prices,
})

// Each import is dynamic, so that a run pays only for the back ends that it chose.
const LOADERS: Record<BackendName, (config: BackendConfig, maps: ModelMaps, host?: HostLink) => Promise<Backend>> = {
  claude: async (config, maps) =>
    (await import('./claude/index.js')).claudeBackend({ passEnv: config.agentEnv, prices: pricesOf(config), ...maps }),
  codex: async (config, maps) =>
    (await import('./codex/index.js')).codexBackend({ passEnv: config.agentEnv, prices: pricesOf(config), ...maps }),
  api: async ({ api, prices, agentEnv }, maps) =>
    (await import('./api/index.js')).apiBackend({
      ...api,
      prices: pricesOf({ api, prices }),
      passEnv: agentEnv,
      ...maps,
    }),
  acp: async (config, maps) =>
    (await import('./acp/index.js')).acpBackend({
      command: acpCommand(config),
      authMethod: config.acp?.authMethod,
      passEnv: config.agentEnv,
      waive: config.waiveEnforcement,
      ...maps,
    }),
  command: async ({ command = '', commandJson }, maps) =>
    (await import('./command/index.js')).commandBackend({ command, json: commandJson, ...maps }),
  host: async ({ lendTools }, maps, host) => {
    if (host) return host.backend(lendTools, maps)
    const fix = 'Have that program start `cordon run` or `cordon resume` with --events, or name another --backend.'
    throw cordonError('usage', `The host back end leaves the agents' work to the program that starts Cordon. ${fix}`)
  },
  rehearsal: async ({ rehearsal }) => (await import('./rehearsal/index.js')).rehearsalBackend(rehearsal),
  temporal: async ({ temporal }) => (await import('./temporal/index.js')).temporalBackend(temporal),
}

/** Makes the back end that `config` describes, with its model names and routes. The caller ends it with `traits.close`. */
export async function loadBackend(config: BackendConfig, host?: HostLink): Promise<Backend> {
  const backend = await loadRouted(config, host)
  const { model } = config
  if (model === undefined) return backend
  const withDefault: Backend = (request, context) =>
    request.model === undefined ? onDefaultModel(backend)({ ...request, model }, context) : backend(request, context)
  withDefault.traits = renamingModels(backend.traits, (asked) => ({ model: asked.model ?? model }))
  return withDefault
}

async function loadRouted(config: BackendConfig, host?: HostLink): Promise<Backend> {
  const main = await loadOne(config, host)
  // A rehearsal must never reach a real model, and Temporal's workers route by their own settings.
  if (config.name === 'rehearsal' || config.name === 'temporal') return main
  const routes: Route[] = []
  const loaded = new Map([[JSON.stringify({ backend: config.name }), main]])
  for (const [pattern, given] of Object.entries(config.routes ?? {})) {
    const { model, ...target } = typeof given === 'string' ? ({ backend: given } as RouteSettings) : given
    const key = JSON.stringify(target)
    const backend = loaded.get(key) ?? (await loadOne(routeConfig(config, target), host))
    loaded.set(key, backend)
    routes.push({ pattern, backend, model })
  }
  return routes.length === 0 ? main : routedBackend(main, routes)
}

async function loadOne(config: BackendConfig, host?: HostLink): Promise<Backend> {
  const load = Object.hasOwn(LOADERS, config.name) ? LOADERS[config.name] : undefined
  if (!load) {
    const message = `There is no back end named "${printableLine(config.name)}". Choose one of: ${BACKEND_NAMES.join(', ')}.`
    throw cordonError('unknown-backend', message)
  }
  const name = config.name as RouteSettings['backend']
  return load(config, { models: config.models?.[name], efforts: config.efforts?.[name] }, host)
}

function routeConfig(config: BackendConfig, { backend, ...own }: Omit<RouteSettings, 'model'>): BackendConfig {
  // The top-level command is the main back end's, and the maps were written for the top-level provider or agent.
  const command =
    backend === config.name || (config.name !== 'acp' && backend === 'command') ? config.command : undefined
  const maps = Object.keys(own).length > 0 ? { models: undefined, efforts: undefined } : {}
  return { ...config, command: own.acp?.command ?? command, ...maps, ...own, name: backend }
}

/** Whether a back end looks usable here, and what that rests on or lacks. */
interface DetectedBackend {
  name: BackendName
  available: boolean
  detail: string
}

/** Looks at PATH and at which variables are set. It starts no program and reaches no server. */
export function detectBackends(cwd: string, env: NodeJS.ProcessEnv = process.env): DetectedBackend[] {
  return BACKEND_NAMES.flatMap((name): DetectedBackend | [] => {
    if (name === 'rehearsal') return { name, available: true, detail: 'made-up answers, no model' }
    if (name === 'api') {
      const variables = providerVariables(env).join(', ')
      const detail = variables ? `${variables} set` : 'set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL'
      return { name, available: variables !== '', detail }
    }
    const { program } = factsOf(name)
    if (program === undefined) return []
    const [found] = findPrograms(program, cwd, env)
    return { name, available: found !== undefined, detail: found ?? `${program} is not on PATH` }
  })
}
