// Guards against checking each message becoming too slow to keep. The compiled schema accepts what the plain one does,
// and a short run never pays for compiling it.

import * as z from 'zod/mini'

/** Compiling a schema costs about as much as this many parses without. */
const USES_BEFORE_COMPILING = 500

/** Gives `schema`, and its compiled form once it has been used often enough for that to pay. */
export function compiledOnceHot<Schema extends z.ZodMiniType>(schema: Schema): () => Schema {
  let current = schema
  let uses = 0
  return () => {
    if (++uses === USES_BEFORE_COMPILING) current = z.compile(schema)
    return current
  }
}
