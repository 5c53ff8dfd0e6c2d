import { parse, stringify } from '../../sandbox/guards/intrinsics.js'

export function argsFrom(json: string | undefined): unknown {
  return json === undefined ? undefined : parse(json)
}

/** A child gets a copy, as a run does. */
export function copyArgs(args: unknown): unknown {
  return argsFrom(stringify(args))
}
