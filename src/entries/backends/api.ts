import { apiBackend as make } from '../../backends/api/index.js'
import { backendSettingsSchema } from '../../backends/config.js'
import type { ModelMaps } from '../../backends/models.js'
import type { Backend } from '../../contract/backend.js'
import { cordonError } from '../../contract/errors.js'

/** How to reach a model's HTTP API. An unknown key or a wrong value makes `apiBackend` throw. */
export interface ApiBackendOptions extends ModelMaps {
  /** Default: the one that `baseUrl` or the environment points to. */
  provider?: 'anthropic' | 'openai' | 'compatible'
  baseUrl?: string
  /** The variable that holds the key. Default: the provider's usual one. */
  apiKeyEnv?: string
  /** Where the key and the base URL are read. Default: this process's environment. */
  env?: Readonly<Record<string, string | undefined>>
  /** Model calls in one try. Past it the agent fails with `turn-limit`. */
  maxTurns?: number
  maxOutputTokens?: number
  /** Whether the server is asked to hold answers to the schema. */
  strictSchemas?: boolean
  /** By model, in US dollars for a million tokens. They outrank the list that Cordon ships. */
  prices?: Record<
    string,
    { input: number; output: number; cacheRead?: number; cacheWrite?: number; cacheWrite1h?: number }
  >
}

/**
 * Runs agents in this process, with Cordon's own tools, against a model's HTTP API. End it with `traits.close`.
 * Throws a `CordonError`: `invalid-options`, or `api-endpoint` when there is no provider or key.
 */
export function apiBackend({ models, efforts, env = process.env, ...given }: ApiBackendOptions = {}): Backend {
  const { data: settings, error } = backendSettingsSchema.shape.api.unwrap().safeParse(given)
  if (error) {
    const faults = error.issues.map(({ path, message }) => [...path, message].join(': '))
    throw cordonError('invalid-options', `The options of apiBackend are wrong. ${faults.join('; ')}.`)
  }
  return make({ ...settings, env, models, efforts })
}
