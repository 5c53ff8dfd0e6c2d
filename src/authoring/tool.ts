import * as z from 'zod'
import { warnOfIgnoredOptions } from '../common/ignored-options.js'
import { isObject } from '../common/json.js'
import { cordonError } from '../contract/errors.js'
import { REUSE_RULE_NAMES, type ReuseRule } from '../contract/events.js'
import type { Json, JsonSchema } from '../contract/json.js'
import { type SizeGuideline, sizeGuidelineText } from './guide.js'

// What a model passes to a tool, read in the way that models really write it.

/** A schema as a tool declares it. Some providers refuse the `$schema` key. */
export function inputSchemaOf(schema: z.ZodType): JsonSchema & { type: 'object' } {
  const { $schema, ...rest } = z.toJSONSchema(schema)
  return rest as JsonSchema & { type: 'object' }
}

/** Many models fill a field that they do not mean with `null` or `''`, and Gemini CLI adds one of its own to every tool. */
function isMeant([name, value]: [string, unknown]): boolean {
  return value !== null && value !== '' && name !== 'wait_for_previous'
}

/** Throws `invalid-input`. An unknown field is a fault: it may be a misspelt `args`, without which the wrong work is paid for. */
export function readInput<Input>(schema: z.ZodType<Input>, given: unknown): Input {
  const meant = isObject(given) && Object.entries(given).filter(isMeant)
  const { data, error } = schema.safeParse(meant ? Object.fromEntries(meant) : (given ?? {}))
  if (!error) return data
  const faults = error.issues.map(({ path, message }) => [...path, message].join(': '))
  throw cordonError('invalid-input', `The tool's input does not fit its schema. ${faults.join('; ')}.`)
}

/** How JSON begins, and prose such as `[urgent] review src` does not. */
const MEANT_AS_JSON = /^(\{\s*["']|\[\s*["'{[])/

/** Models send an object or an array as its JSON text. Other text stays text. Throws `invalid-args`. */
function decodeArgs(args: unknown): Json | undefined {
  const text = typeof args === 'string' ? args.trim() : ''
  if (!/^[[{]/.test(text)) return args as Json | undefined
  try {
    return JSON.parse(text)
  } catch (error) {
    if (!MEANT_AS_JSON.test(text)) return args as string
    const fix = 'Fix it, or begin with a word if it is meant as text.'
    throw cordonError('invalid-args', `args is not valid JSON: ${(error as Error).message}. ${fix}`)
  }
}

/** A tool, as model APIs and MCP declare one. */
export interface WorkflowTool {
  name: string
  description: string
  inputSchema: JsonSchema & { type: 'object' }
}

/** A model's call of the tool. It has `script` or `name`, never both, and may have neither if it resumes a run. */
export interface WorkflowToolInput {
  script?: string
  name?: string
  args?: Json
  resumeFromRunId?: string
  reuse?: ReuseRule
  background?: boolean
}

// Claude Code shows its model only the first 2,048 characters of a description.
const DESCRIPTION = `Runs a workflow: a JavaScript script that directs many agents and returns one result. You get that result, and none of the agents' own answers. It can be costly, so use it when the user asks for a workflow or says "ultracode".

A script begins with a literal meta. The rest is the body of an async function:

export const meta = { name: 'audit', description: 'Find bugs in each file' }
const BUGS = { type: 'object', properties: { bugs: { type: 'array', items: { type: 'string' } } }, required: ['bugs'] }
const found = await parallel(args.files.map(file => () => agent(\`List the bugs in \${file}\`, { schema: BUGS, label: file })))
return found.filter(Boolean).flatMap(({ bugs }) => bugs)

- agent(prompt, { label, phase, schema, model, effort, agentType, tools, isolation: 'worktree' }) gives the agent's final text, or with a schema the validated value, or null if the agent failed. An agent sees the project and its prompt, and nothing of this conversation.
- parallel(functions) runs them all and keeps their order. One that throws gives null.
- pipeline(items, ...stages) takes each item through the stages by itself. A stage gets (previous, item, index). A throw or a null ends that item as null.
- args is the call's input. phase(title) and log(text) tell the user of progress.
- There is no import, require, file, network, timer, Date.now(), new Date() or Math.random(), and no TypeScript. Only agents touch the project, within a policy that the user set.`

const inputSchema = z.strictObject({
  script: z.string().optional().describe('The text of the script. Give this or name.'),
  name: z.string().optional().describe('The name of a saved workflow. It is not a path.'),
  args: z.unknown().optional().describe('What the script reads as args: any JSON value.'),
  resumeFromRunId: z
    .string()
    .optional()
    .describe('Goes on with this run, reusing its finished agents. Its script and args hold unless you give others.'),
  reuse: z
    .enum(REUSE_RULE_NAMES)
    .optional()
    .describe(
      "With inputs, an agent of this project's earlier runs is not paid for again while all that it read is the same.",
    ),
  background: z.boolean().optional().describe('Returns the runId as soon as the run has started.'),
})

/** The tool that offers workflows to a model, with the size guideline (default `medium`) in its description. Never throws. */
export function workflowTool(options: { guideline?: SizeGuideline } = {}): WorkflowTool {
  warnOfIgnoredOptions('workflowTool', options, { guideline: true })
  return {
    name: 'run_workflow',
    description: `${DESCRIPTION}\n\n${sizeGuidelineText(options.guideline)}`,
    inputSchema: inputSchemaOf(inputSchema),
  }
}

/**
 * Reads a model's call of the tool. A string in `args` that holds a JSON object or array is parsed.
 * Throws a `CordonError`, `invalid-input` or `invalid-args`, whose message tells the model what to fix.
 */
export function readWorkflowToolInput(input: unknown): WorkflowToolInput {
  const { args, ...call } = readInput(inputSchema, input)
  if (call.script !== undefined && call.name !== undefined)
    throw cordonError('invalid-input', 'Give script or name, and not both.')
  if ((call.script ?? call.name ?? call.resumeFromRunId) === undefined)
    throw cordonError('invalid-input', 'Give script, name or resumeFromRunId.')
  return args === undefined ? call : { ...call, args: decodeArgs(args) }
}
