// The program in the validator's isolate. ajv generates code from a schema, and the schema is the script's, so it runs
// neither in the host nor beside the script, and under the watchdog.

import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { jsonExcess } from '../../common/json.js'
import { SIZES } from '../../common/sizes.js'
import { clip, messageOf } from '../../common/text.js'
import type { JsonSchema } from '../../contract/json.js'
import type { ValidatorApi } from '../../sandbox/process/programs.js'
import { whyUnsatisfiable } from './satisfiable.js'

const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  ownProperties: true,
  validateFormats: false,
  // In binary, 0.3 is no exact multiple of 0.1.
  multipleOfPrecision: 9,
  logger: false,
  inlineRefs: false,
  code: { optimize: false },
}
const NEWER_KEYWORD =
  /"(prefixItems|unevaluated(Items|Properties)|dependent(Required|Schemas)|m(in|ax)Contains|\$dynamicRef)":/
const KEPT_VALIDATORS = 1000
const SHOWN_ERRORS = 10

const engines: { draft7?: Ajv; draft2020?: Ajv2020 } = {}
const validators = new Map<string, ValidateFunction>()

// Few scripts name a draft. Draft 7 takes the tuples that they write, and starts much sooner.
function engineFor(draft: unknown, schemaJson: string): Ajv | Ajv2020 {
  const newer = String(draft).includes('2020-12') || NEWER_KEYWORD.test(schemaJson)
  if (newer) engines.draft2020 ??= new Ajv2020(OPTIONS)
  else engines.draft7 ??= new Ajv(OPTIONS)
  return (newer ? engines.draft2020 : engines.draft7) as Ajv
}

function compile(schemaJson: string): ValidateFunction {
  const known = validators.get(schemaJson)
  if (known) return known
  // With `$async`, ajv would answer with a promise, which is true whatever the answer.
  const { $schema, $async: _, ...schema } = JSON.parse(schemaJson) as JsonSchema
  const engine = engineFor($schema, schemaJson)
  try {
    const validator = engine.compile(schema)
    if (validators.size >= KEPT_VALIDATORS) validators.clear()
    validators.set(schemaJson, validator)
    return validator
  } finally {
    // One schema's `$id` must not be visible to, or clash with, the next.
    engine.removeSchema()
  }
}

function explain({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues ?? params.allowedValue
  return clip(
    `${instancePath || 'the answer'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`,
    500,
  )
}

export const checkSchema: ValidatorApi['checkSchema'] = (schemaJson) => {
  const excess = jsonExcess(schemaJson, SIZES.schema, SIZES.schemaDepth)
  if (excess) return `the schema ${excess}.`
  try {
    // A schema that refers to itself with nothing between compiles, and then never ends.
    compile(schemaJson)(null)
  } catch (error) {
    const faults = messageOf(error).replace(/^schema is invalid: data/, '')
    return clip(`the schema is invalid: ${[...new Set(faults.split(', data'))].join('; ')}`, 1000)
  }
  const reason = whyUnsatisfiable(JSON.parse(schemaJson))
  return reason && clip(`no answer can satisfy the schema: ${reason}.`, 1000)
}

export const validate: ValidatorApi['validate'] = (schemaJson, json) => {
  try {
    const validator = compile(schemaJson)
    if (validator(JSON.parse(json))) return undefined
    const errors = validator.errors ?? []
    const more = errors.length > SHOWN_ERRORS ? [`and ${errors.length - SHOWN_ERRORS} more`] : []
    return [...errors.slice(0, SHOWN_ERRORS).map(explain), ...more].join('; ')
  } catch (error) {
    return clip(`the schema could not be applied: ${messageOf(error)}`, 1000)
  }
}
