import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import type { Backend } from '../../../src/contract/backend.js'
import type { ToolName } from '../../../src/contract/policy.js'
import { tempDir, writeFiles } from '../../support/cli.js'
import { type FakeModel, type ModelRequest, type Script, startFakeModel } from '../../support/fake-model/index.js'
import { processesAt } from '../../support/processes.js'
import { finishRun, watchRun } from '../../support/run.js'

/** What a back end may lack. The suite then leaves out that test or that one check; docs/backends.md says so too. */
type Ability =
  | 'cost'
  | 'cache-writes'
  | 'effort'
  | 'web-search'
  /** A PDF reaches its model as a document, and not as text. */
  | 'documents'
  | 'stagger'
  /** It learns of a call to a tool that it never offered, and so can count the denial. */
  | 'unoffered-denials'
  /** After the provider's fault it goes on with the work already done. */
  | 'carry-on'
  /** Its agents see the instruction file in the operator's home. */
  | 'personal-instructions'
  /** No process of its is left between calls. */
  | 'own-process'

/** How the contract suite drives one back end. */
export interface Harness {
  /** The back end, with `home` as its HOME and the fake model at `url`. */
  backend(home: string, url: string): Backend
  /** A model id that it passes on as it is. */
  model: string
  lacks: Ability[]
}

/** One back end, with its home and its fake model, for all the tests of a suite: agent programs are dear to start. */
export function openStage(harness: Harness) {
  let home: string
  let model: FakeModel
  let backend: Backend
  beforeAll(async () => {
    home = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-test-')))
    for (const name of ['.claude/CLAUDE.md', '.codex/AGENTS.md', '.gemini/GEMINI.md']) {
      writeFiles(home, { [name]: 'PERSONAL-WORDS' })
    }
    model = await startFakeModel()
    backend = harness.backend(home, model.url)
  })
  afterAll(async () => {
    await backend.traits?.close?.()
    await model.close()
    expect(processesAt(home)).toEqual([])
    rmSync(home, { recursive: true, force: true, maxRetries: 3 })
  })

  /** A project for one test, which must leave no process and break no rule of the provider's. */
  function setUp(script: Script, files: Record<string, string> = {}) {
    const root = tempDir()
    const cwd = join(root, 'project')
    mkdirSync(cwd)
    writeFiles(cwd, files)
    Object.assign(model, { script, requests: [], refused: [] })
    const before = processesAt(home)
    const newProcesses = () => processesAt(home).filter((pid) => !before.includes(pid))
    onTestFinished(() => {
      if (!harness.lacks.includes('own-process')) expect(newProcesses()).toEqual([])
      expect(model.refused).toEqual([])
    })
    return {
      ...{ root, home, cwd, backend, model, newProcesses },
      use: (name: ToolName, input: Record<string, unknown>) => ({
        toolCalls: [{ name, input }],
      }),
      last: () => model.requests.at(-1) as ModelRequest,
      run: (source: string, options = {}) => finishRun(source, { backend, cwd, ...options }),
      start: (source: string, options = {}) => watchRun(source, { backend, cwd, ...options }),
    }
  }
  return { ...harness, setUp }
}

export type Stage = ReturnType<typeof openStage>

/** A script that makes one call and returns its result. */
export function oneCall(options: object = {}, prompt = 'Do the task.') {
  return `return await agent(${JSON.stringify(prompt)}, ${JSON.stringify(options)})`
}

/** The status of each try of a run, in order. */
export function triesOf(run: { of(type: string): { status: string }[] }) {
  return run.of('try-ended').map(({ status }) => status)
}
