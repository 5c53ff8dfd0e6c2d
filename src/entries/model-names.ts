import type { BackendConfig } from '../backends/config.js'
import { dialectOf } from '../backends/dialects.js'
import { withModelNames } from '../backends/models.js'
import type { Backend } from '../contract/backend.js'
import type { ModelMaps } from './model-maps.js'

/** A script's `model` and `effort` reach a back end only through this, in the library as on the command line. */
export function withNames(backend: Backend, config: BackendConfig, { models, efforts }: ModelMaps): Backend {
  return withModelNames(backend, { name: config.name, dialect: dialectOf(config), models, efforts })
}
