import { join } from 'node:path'
import { Config } from '../node_modules/@qwen-code/qwen-code/chunks/chunk-DPEB6S2R.js'
import { WorkflowRunner } from '../node_modules/@qwen-code/qwen-code/chunks/chunk-U2BS2NNZ.js'

process.env.QWEN_CODE_MAX_WORKFLOW_CONCURRENCY = '16'

// Without its registry, a run ends before its journal is written.
const cwd = process.cwd()
const registry = new Config({ cwd, targetDir: cwd, usageStatisticsEnabled: false }).getWorkflowRunRegistry()

export async function run({ script, folder, resume, agent }) {
  const storage = {
    getWorkflowRunsDir: () => folder,
    getWorkflowRunJournalPath: (runId) => join(folder, runId, 'journal.jsonl'),
    getWorkflowRunSnapshotPath: (runId) => join(folder, `${runId}.json`),
    getGeneratedWorkflowsDir: () => join(folder, 'scripts'),
    getInlineWorkflowScriptPath: (runId) => join(folder, 'scripts', `${runId}.js`),
  }
  const handle = await WorkflowRunner.start({
    config: { storage, getWorkflowRunRegistry: () => registry },
    signal: new AbortController().signal,
    script,
    resumeFromRunId: resume,
    dispatch: async (prompt) => agent(prompt),
  })
  const { outcome, message } = await handle.completion
  return { runId: handle.runId, result: message ?? outcome.result }
}
