// A policy and a lock's terms as schemas, for options, settings, locks, the journal and Temporal's messages.
import * as z from 'zod/mini'
import { limitsSchema, text } from '../common/schemas.js'
import type { LockTerms, Policy } from '../contract/policy.js'
import { byKey, KEYS_AS_STORED, LEVELS } from './keys.js'

type Shape = { [Key in keyof Required<Policy>]: z.ZodMiniType<Policy[Key]> }
type Needed = 'allow' | 'network'

/** `entry` is what a list may hold. */
export function policyShape(entry = text) {
  const types = { level: z.enum(LEVELS), switch: z.boolean(), list: z.array(entry) }
  const shape = byKey(KEYS_AS_STORED, ({ type }) => z.optional(types[type]))
  return { ...shape, allow: types.level, network: types.switch } as Pick<Shape, Needed> & {
    [Key in Exclude<keyof Shape, Needed>]: z.ZodMiniOptional<Shape[Key]>
  }
}

export const policySchema = z.object(policyShape()) satisfies z.ZodMiniType<Policy>

/** A key that it does not know is an error, since a misspelt denial would otherwise be no denial. */
export const partOfPolicy = z.partial(z.strictObject(policySchema.shape))

const sha256 = text.check(z.regex(/^[0-9a-f]{64}$/, 'expected a SHA-256, as 64 hexadecimal digits in lower case'))

export const lockTermsSchema = z.object({
  policy: z.optional(partOfPolicy),
  phases: z.optional(z.record(text, partOfPolicy)),
  limits: z.optional(z.partial(z.strictObject(limitsSchema.shape))),
  script: sha256,
  children: z.optional(z.record(text, sha256)),
  definitions: z.optional(z.record(text, sha256)),
}) satisfies z.ZodMiniType<LockTerms>
