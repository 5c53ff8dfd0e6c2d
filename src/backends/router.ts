import type { Backend, BackendTraits } from '../contract/backend.js'

/** Sends calls that name a model to another back end. */
export interface Route {
  /** A model's name, or its beginning and `*`. */
  pattern: string
  backend: Backend
  /** The model to ask that back end for, in place of the script's name. */
  model?: string
}

/** One back end made of several. The model alone decides the route, so every try of a call goes to the same one. */
export function routedBackend(main: Backend, routes: readonly Route[]): Backend {
  const routeOf = (model: string | undefined): Route | undefined =>
    model === undefined ? undefined : findRoute(routes, model.toLowerCase())
  const routed: Backend = (request, context) => {
    const route = routeOf(request.model)
    return route ? route.backend({ ...request, model: route.model ?? request.model }, context) : main(request, context)
  }
  const backends = new Set([main, ...routes.map((route) => route.backend)])
  routed.traits = {
    ...combineTraits([...backends].map((backend) => backend.traits ?? {})),
    async preflight(run) {
      for (const backend of backends) {
        const own = run.models?.filter((model) => (routeOf(model)?.backend ?? main) === backend)
        await backend.traits?.preflight?.(
          own ? { ...run, models: own.map((model) => routeOf(model)?.model ?? model) } : run,
        )
      }
    },
  }
  if ([...backends].some(({ traits }) => traits?.describe)) {
    routed.traits.describe = (request) => {
      const route = routeOf(request.model)
      return (route?.backend ?? main).traits?.describe?.({ ...request, model: route?.model ?? request.model })
    }
  }
  return routed
}

/** The route of that very name, or else the one with the longest prefix. */
function findRoute(routes: readonly Route[], model: string): Route | undefined {
  return (
    routes.find(({ pattern }) => pattern.toLowerCase() === model) ??
    routes
      .filter(({ pattern }) => pattern.endsWith('*') && model.startsWith(pattern.slice(0, -1).toLowerCase()))
      .sort((left, right) => right.pattern.length - left.pattern.length)[0]
  )
}

/** Promises only what every back end does, and takes on the needs of each. */
function combineTraits(all: readonly BackendTraits[]): BackendTraits {
  const measured = (unit: 'tokens' | 'cost'): boolean | undefined => {
    const said = all.map((traits) => traits.measures?.[unit])
    return said.includes(false) ? false : said.includes(undefined) ? undefined : true
  }
  return {
    name: [...new Set(all.flatMap((traits) => traits.name ?? []))].join('+'),
    localProcess: all.some((traits) => traits.localProcess),
    borrowsTools: all.every((traits) => traits.borrowsTools),
    promptCache: all.every((traits) => traits.promptCache),
    measures: { tokens: measured('tokens'), cost: measured('cost') },
    async close() {
      await Promise.all(all.map((traits) => traits.close?.()))
    },
  }
}
