import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import type { Backend } from '../../../src/contract/backend.js'
import type { ToolName } from '../../../src/contract/policy.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { type ModelRequest, type Script, startFakeModel, type ToolCall } from '../../support/fake-model/index.js'
import { processesAt } from '../../support/processes.js'
import { finishRun, watchRun } from '../../support/run.js'

/** What a back end may lack. The suite then leaves out that test or that one check; docs/backends.md says so too. */
export type Ability =
  | 'shell'
  | 'cost'
  | 'cache-writes'
  | 'effort'
  | 'turn-limit'
  | 'retry-after'
  | 'permission-prompts'
  /** It learns of a call to a tool that it never offered, and so can count the denial. */
  | 'unoffered-denials'
  /** After the provider's fault it goes on with the work already done. */
  | 'carry-on'

/** How the contract suite drives one back end. */
export interface Harness {
  /** The back end, with `home` as its HOME and the fake model at `url`. */
  backend(home: string, url: string): Backend
  /** A model id that it passes on as it is. */
  model: string
  /** The model's way to use a tool, given by its Claude Code name and input. Default: just those. */
  toolCall?(name: ToolName, input: Record<string, unknown>): ToolCall
  lacks: Ability[]
}

/** A project, a home, a fake model and a back end for one test, which must leave no process and break no provider rule. */
export async function setUp(harness: Harness, script: Script, files: Record<string, string> = {}) {
  const root = tempDir()
  const [home, cwd] = [join(root, 'home'), join(root, 'project')]
  for (const folder of [home, cwd]) mkdirSync(folder)
  writeFiles(cwd, files)
  const model = await startFakeModel(script)
  const backend = harness.backend(home, model.url)
  onTestFinished(async () => {
    await backend.traits?.close?.()
    await model.close()
    expect(processesAt(home)).toEqual([])
    expect(model.refused).toEqual([])
  })
  const use = (name: ToolName, input: Record<string, unknown>) => ({
    toolCalls: [harness.toolCall?.(name, input) ?? { name, input }],
  })
  return {
    root,
    home,
    cwd,
    model,
    backend,
    use,
    last: () => model.requests.at(-1) as ModelRequest,
    run: (source: string, options = {}) => finishRun(source, { backend, cwd, ...options }),
    start: (source: string, options = {}) => watchRun(source, { backend, cwd, ...options }),
  }
}

/** A script that makes one call and returns its result. */
export function oneCall(options: object = {}, prompt = 'Do the task.') {
  return `return await agent(${JSON.stringify(prompt)}, ${JSON.stringify(options)})`
}

/** The status of each try of a run, in order. */
export function triesOf(run: { of(type: string): { status: string }[] }) {
  return run.of('try-ended').map(({ status }) => status)
}
