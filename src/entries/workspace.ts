// The only part of the library that reads `.claude/` folders.
import type { AgentDefinition } from '../contract/policy.js'
import type { ScriptSource, WorkflowTarget } from '../contract/script.js'
import { existingRunDir } from '../journal/folder.js'
import { latestOpening, readStoredScript } from '../journal/read.js'
import { loadAgentFiles } from '../workspace/agent-types.js'
import { findChild } from '../workspace/children.js'
import { listSavedWorkflows, type SavedWorkflow } from '../workspace/workflows.js'

/**
 * The workflows of the project at `cwd`, the user's own and Cordon's examples, nearest first.
 * Never rejects: a broken one is listed with its `problem`.
 */
export function listWorkflows(cwd: string): Promise<SavedWorkflow[]> {
  return listSavedWorkflows(cwd)
}

/**
 * A saved workflow by its name, or a script by a path in the project or a workflow folder. It fits `RunOptions.findWorkflow`.
 * Rejects with a `CordonError`: `unknown-workflow`, `file-not-found`, `file-unreadable` or `outside-project`.
 */
export function findWorkflow(target: WorkflowTarget, cwd: string): Promise<ScriptSource> {
  return findChild(target, cwd)
}

/** The script of a stored run's latest attempt, to resume it with. Rejects with a `CordonError` for an unknown or damaged run. */
export async function findStoredScript(runId: string, runsDir: string): Promise<ScriptSource> {
  const runDir = existingRunDir(runsDir, runId)
  return readStoredScript(runDir, (await latestOpening(runDir)).script)
}

/**
 * The agent definitions of the project at `cwd`, the user and their plugins, for `RunOptions.agentTypes`.
 * Never rejects: a file that cannot be read is passed over, and told in `problems`.
 */
export async function loadAgentTypes(cwd: string): Promise<{ agentTypes: AgentDefinition[]; problems: string[] }> {
  const { agentTypes, problems } = await loadAgentFiles(cwd)
  return { agentTypes, problems }
}
