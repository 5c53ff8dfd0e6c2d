import { parse as parseYaml } from 'yaml'
import * as z from 'zod'
import { messageOf } from '../common/text.js'
import { AGENT_ERROR_KINDS, cordonError } from '../contract/errors.js'
import { ABILITIES, AREAS, type Area, type Feature } from './protocol.js'

const FRONT_MATTER = /^\/\*---\n([\s\S]*?)\n---\*\/(?:\n|$)/

/** Goes before each script that is not `raw`, so a case's own first line is line 2. */
const META_LINE = "export const meta = { name: 'case', description: 'A conformance case' }\n"

const count = z.int().nonnegative()
const prompts = z.union([z.string().transform((prompt) => [prompt]), z.array(z.string())])

const reply = z.preprocess(
  (given) => (typeof given === 'string' ? { text: given } : given),
  z.strictObject({
    text: z.string().optional(),
    json: z.json().optional(),
    repeat: count.default(1),
    file: z.string().optional(),
    promptLength: z.boolean().optional(),
    fail: z.enum(AGENT_ERROR_KINDS).optional(),
    retryAfterMs: count.optional(),
    does: z.enum(['hang', 'stop-run', 'stop-agent', 'kill-engine']).optional(),
    after: prompts.default([]),
    takesMs: count.default(0),
    busy: z.enum(['output', 'tool']).optional(),
    outputTokens: count.default(0),
    costUsd: z.number().optional(),
  }),
)

const oneOrMany = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(item).min(1))

const pattern = z.json()

const expectation = z
  .strictObject({
    status: pattern.default('completed'),
    result: pattern.optional(),
    error: pattern.optional(),
    logs: pattern.optional(),
    report: pattern.optional(),
    calls: z.union([z.array(prompts), count, z.strictObject({ $atMost: count })]).default([]),
    requests: z.record(z.string(), oneOrMany(pattern)).default({}),
    cancelled: z.array(z.string()).optional(),
    peak: count.optional(),
  })
  .refine((expected) => expected.status !== 'completed' || 'result' in expected, 'A completed run needs a `result`')

const runFields = {
  script: z.string().optional(),
  files: z.record(z.string(), z.string()).default({}),
  args: z.json().optional(),
  limits: z.record(z.string(), z.number().nullable()).optional(),
  options: z.record(z.string(), z.json()).default({}),
  agents: z.record(z.string(), oneOrMany(reply)).default({}),
  expect: expectation,
}

const frontMatter = z.strictObject({
  description: z.string().min(1),
  clause: z.string().regex(/^\d+\.\d+$/),
  features: z.tuple([z.enum(AREAS)], z.enum([...AREAS, ...ABILITIES])),
  raw: z.boolean().default(false),
  padToBytes: count.optional(),
  padWith: z.string().length(1).default('/'),
  git: z.boolean().default(false),
  ...runFields,
  resumes: z.array(z.strictObject({ ...runFields, tear: z.boolean().default(false) })).default([]),
})

/** How the fake agent deals with one try. */
export type Reply = z.infer<typeof reply>
export type Expectation = z.infer<typeof expectation>

/** A case's first run, or one of its resumes. */
export interface CaseRun extends Pick<z.infer<typeof frontMatter>, 'args' | 'files' | 'options' | 'agents' | 'expect'> {
  script: string
  limits: Record<string, number>
  /** Leave half a line at the end of the engine's journal first. */
  tear?: boolean
}

export interface Case {
  /** The file's path under `cases/`, less `.js`. */
  id: string
  description: string
  clause: string
  area: Area
  /** The area, and all else that an adapter must declare. */
  features: Feature[]
  git: boolean
  runs: CaseRun[]
}

/** Reads one case file. A checkout with CRLF line ends gives the same case. */
export function parseCase(id: string, source: string): Case {
  const text = source.replaceAll('\r\n', '\n')
  const [head = '', yaml] = FRONT_MATTER.exec(text) ?? []
  const { raw, padToBytes = 0, padWith, resumes, ...fields } = readFrontMatter(id, yaml)
  const { description, clause, features, git, ...first } = fields
  let body = text.slice(head.length)
  // The default differs from one machine to the next, so only a case that asks for it with `null` gets it.
  let limits: Record<string, number | null> = { concurrency: 16 }
  const runs = [first, ...resumes].map((run): CaseRun => {
    body = run.script ?? body
    limits = { ...limits, ...run.limits }
    const set = Object.entries(limits).filter((limit): limit is [string, number] => limit[1] !== null)
    const script = raw ? body : META_LINE + body
    const missing = Math.max(0, padToBytes - Buffer.byteLength(script))
    const padding = padWith.repeat(Math.ceil(missing / Buffer.byteLength(padWith)))
    return { ...run, script: script + padding, limits: Object.fromEntries(set) }
  })
  return { id, description, clause, area: features[0], features, git, runs }
}

function readFrontMatter(id: string, yaml: string | undefined): z.infer<typeof frontMatter> {
  try {
    if (yaml === undefined) throw new Error('It must start with YAML between `/*---` and `---*/`.')
    return frontMatter.parse(parseYaml(yaml))
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)
    throw cordonError('case-invalid', `The case ${id} cannot be read. ${reason}`)
  }
}
