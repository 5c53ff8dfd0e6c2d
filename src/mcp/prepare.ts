// From a model's call to a run's options. The call chooses the script and its args; the operator chooses all else.
import type { WorkflowToolInput } from '../authoring/tool.js'
import { cordonError } from '../contract/errors.js'
import type { RunStarted } from '../contract/events.js'
import { existingRunDir } from '../journal/folder.js'
import { nothingRecorded, readStoredScript } from '../journal/read.js'
import type { RunFlags } from '../operator/run-flags.js'
import { loadRunOptions, type RunSetup, setUpRun } from '../operator/run-setup.js'
import { realPath, stateDirs } from '../policy/folders.js'
import { NO_FURTHER_GRANTS } from '../policy/keys.js'
import type { RunOptions } from '../run/options.js'
import type { RunState } from '../run/run-state.js'
import { resolveSettings } from '../run/settings.js'
import { latestState } from '../run/stored-run.js'
import { type FoundScript, findSavedWorkflow } from '../workspace/workflows.js'

export interface PreparedCall {
  source: string
  /** Its back end is the caller's to close. */
  options: RunOptions
  setup: RunSetup
  notices: string[]
}

interface ProjectRun {
  runDir: string
  state: RunState
  started: RunStarted
}

/** Throws a `CordonError`. */
export async function prepareCall(input: WorkflowToolInput, flags: RunFlags): Promise<PreparedCall> {
  const { resumeFromRunId: resume, args } = input
  const stored = resume === undefined ? undefined : await projectRun(resume)
  // Without the earlier attempt, whose back end, policy and limits would outrank the server's.
  const setup = await setUpRun(flags, { ask: false, resumed: stored?.started.policy })
  const { script, notices } = (await scriptOf(input)) ?? (await storedScript(stored as ProjectRun))
  const storedChildren = (input.script ?? input.name) === undefined
  const options = await loadRunOptions({ ...setup, earlier: stored?.started, storedChildren }, script.filename)
  // The engine, too, takes from the stored run whatever is left unsaid.
  const { policy, limits } = resolveSettings(options)
  return {
    source: script.source,
    options: {
      ...options,
      filename: script.filename,
      args,
      resume,
      reuse: input.reuse ?? options.reuse,
      policy: { ...NO_FURTHER_GRANTS, ...policy },
      limits,
    },
    setup,
    notices: [...setup.notices, ...notices, ...(script.source.includes('agentType') ? setup.agentTypeProblems : [])],
  }
}

/** A name is only ever looked up among the saved workflows, and never opened as a path. */
export async function scriptOf({ script, name }: WorkflowToolInput): Promise<FoundScript | undefined> {
  if (script !== undefined) return { script: { source: script, filename: 'workflow.js' }, notices: [] }
  return name === undefined ? undefined : findSavedWorkflow(name.trim().replace(/^\//, ''), process.cwd())
}

/** A stored run of this project. Another's args and answers are not this client's to read, so it is `unknown-run`. */
export async function projectRun(runId: string): Promise<ProjectRun> {
  const runDir = existingRunDir(stateDirs().runs, runId)
  const state = await latestState(runDir)
  const { started } = state
  if (!started) throw nothingRecorded(runDir)
  if (realPath(started.cwd) === realPath(process.cwd())) return { runDir, state, started }
  throw cordonError('unknown-run', `Run ${runId} is not of this project. Use \`cordon resume ${runId}\` for it.`)
}

async function storedScript({ runDir, started }: ProjectRun): Promise<FoundScript> {
  return { script: await readStoredScript(runDir, started.script), notices: [] }
}
