/** Any value that JSON can hold. */
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json }

/** A JSON Schema, as the script wrote it. It is untrusted: bound whatever walks it. */
export type JsonSchema = { [key: string]: Json }
