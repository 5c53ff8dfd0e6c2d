import type { CallToolResult, Tool } from '@modelcontextprotocol/server'
import * as z from 'zod'
import type { SizeGuideline } from '../authoring/guide.js'
import { loadAuthoringGuide } from '../authoring/guide.js'
import { inputSchemaOf, readInput, readWorkflowToolInput, workflowTool } from '../authoring/tool.js'
import type { FileReport } from '../check/sarif.js'
import { cordonError } from '../contract/errors.js'
import type { Outcome } from '../contract/outcome.js'
import { liveOwner } from '../journal/lock.js'
import { checkFiles } from '../operator/check-files.js'
import { listSavedWorkflows } from '../workspace/workflows.js'
import { projectRun, scriptOf } from './prepare.js'
import { describeRun, firstDiagnostics, jsonResult, outcomeResult, runningResult } from './results.js'
import type { LiveRun, ServerFlags, ServerRuns } from './runs.js'
import { type CallContext, describeProgress, reportProgress, waitForRun } from './waiting.js'

interface ServerTool extends Tool {
  call(input: unknown, context: CallContext): Promise<CallToolResult>
}

const MOST_EVIDENCE = 40
const READS_ONLY = { readOnlyHint: true, openWorldHint: false }
const nothing = z.strictObject({})
const oneRun = z.strictObject({ runId: z.string().describe('From run_workflow or list_workflows.') })
const oneScript = z.strictObject({
  script: z.string().optional().describe('The text of a script. Give this or name.'),
  name: z.string().optional().describe('The name of a saved workflow.'),
})

function tool<Input>(
  declared: Omit<Tool, 'inputSchema'>,
  schema: z.ZodType<Input>,
  call: (input: Input, context: CallContext) => Promise<CallToolResult>,
): ServerTool {
  const inputSchema = inputSchemaOf(schema)
  return { ...declared, inputSchema, call: async (input, context) => call(readInput(schema, input), context) }
}

export function serverTools(runs: ServerRuns, flags: ServerFlags, guideline?: SizeGuideline): ServerTool[] {
  async function follow(finding: Promise<LiveRun | Outcome>, context: CallContext, untilStarted = false) {
    const begunAt = performance.now()
    let describe = (): string => 'Checking the script, and waiting for approval if it needs that'
    const endReports = reportProgress(context, () => describe())
    try {
      const run = await finding
      if ('status' in run) return outcomeResult(run)
      describe = () => describeProgress(run.state)
      const seconds = Math.max(0, flags.wait - (performance.now() - begunAt) / 1000)
      const outcome = await waitForRun(run, seconds, context.signal, untilStarted ? run.started : undefined)
      return outcome ? outcomeResult(outcome) : runningResult(run)
    } finally {
      endReports()
    }
  }
  const find = async (runId: string): Promise<LiveRun | Outcome> =>
    runs.live.get(runId) ?? runs.unstarted.get(runId) ?? storedOutcome(runId)

  const run = workflowTool({ guideline })
  return [
    {
      ...run,
      description: `${run.description}\n\nIf the status is "running", call wait_workflow. workflow_guide has the whole language.`,
      async call(given, context) {
        const input = readWorkflowToolInput(given)
        return follow(runs.start(input, context.signal), context, input.background)
      },
    },
    tool(
      {
        name: 'wait_workflow',
        description: 'Waits for a run and gives its outcome. If the status is still "running", call it again.',
        annotations: READS_ONLY,
      },
      oneRun,
      ({ runId }, context) => follow(find(runId), context),
    ),
    tool(
      {
        name: 'stop_workflow',
        description: 'Stops a run and gives its outcome. Its finished agents are kept for resumeFromRunId.',
        annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
      },
      oneRun,
      async ({ runId }) => {
        const found = await find(runId)
        if (!('status' in found)) found.stop()
        // The run did not complete, but the call did what it was asked.
        return { ...outcomeResult('status' in found ? found : await found.outcome), isError: false }
      },
    ),
    tool(
      {
        name: 'check_workflow',
        description:
          'Checks a script without running it: its errors and warnings, and an estimate of what it needs of the policy.',
        annotations: READS_ONLY,
      },
      oneScript,
      async (input) => {
        const found = input.script !== undefined && input.name !== undefined ? undefined : await scriptOf(input)
        if (!found) throw cordonError('invalid-input', 'Give script or name, and not both.')
        const [report] = await checkFiles([found.script], process.cwd(), flags.strict === true)
        const { ok, sha256, meta, diagnostics, needs: all } = report as FileReport
        const needs = { ...all, evidence: all.evidence.slice(0, MOST_EVIDENCE) }
        return jsonResult({ ok, sha256, meta, diagnostics: firstDiagnostics(diagnostics), needs }, !ok)
      },
    ),
    tool(
      {
        name: 'list_workflows',
        description: 'Lists the saved workflows, which run_workflow runs by name, and the runs that are going on.',
        annotations: READS_ONLY,
      },
      nothing,
      async () => {
        const workflows = (await listSavedWorkflows(process.cwd())).filter(({ hiddenBy }) => !hiddenBy)
        return jsonResult({ workflows, runs: [...runs.live.values()].map(describeRun) })
      },
    ),
    tool(
      { name: 'workflow_guide', description: 'The whole guide to writing a workflow script.', annotations: READS_ONLY },
      nothing,
      async () => ({ content: [{ type: 'text', text: await loadAuthoringGuide() }] }),
    ),
  ]
}

async function storedOutcome(runId: string): Promise<Outcome> {
  const { runDir, state } = await projectRun(runId)
  if (state.ended || !liveOwner(runDir)) return state.outcome(runId)
  throw cordonError('run-unreachable', `Run ${runId} belongs to another program: steer it from there.`)
}
