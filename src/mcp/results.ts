// What a call gives back. Some clients show a model only the text and some only the structured content, so both say all.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js'
import { outcomeOfFault } from '../cli/exit.js'
import type { Outcome } from '../contract/outcome.js'
import { clip } from '../contract/text.js'
import { PRIVATE_FILE } from '../journal/folder.js'
import { stateDirs } from '../policy/folders.js'
import type { LiveRun } from './runs.js'
import { describeProgress } from './waiting.js'

/** No model reads more, and the SDK's client drops the connection over a message of 10 MB. */
const LONGEST_RESULT = 500_000
/** Of failures, warnings and the like. The counts in an outcome stay whole. */
const MOST_LISTED = 20
const LONGEST_MESSAGE = 500

export function jsonResult(content: object, isError = false): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(content) }], structuredContent: { ...content }, isError }
}

export function outcomeResult(outcome: Outcome): CallToolResult {
  const first = <Item>(items: Item[]): Item[] => items.slice(0, MOST_LISTED)
  const shown = {
    ...outcome,
    ...resultOrFile(outcome),
    failures: first(outcome.failures).map((failure) => ({
      ...failure,
      message: clip(failure.message, LONGEST_MESSAGE),
    })),
    warnings: first(outcome.warnings),
    diagnostics: first(outcome.diagnostics),
  }
  return jsonResult(shown, outcome.status !== 'completed')
}

export function faultResult(thrown: unknown): CallToolResult {
  return outcomeResult(outcomeOfFault(thrown))
}

export function runningResult(run: LiveRun): CallToolResult {
  return jsonResult({
    ...describeRun(run),
    next: 'The run goes on. Call wait_workflow with this runId for its outcome.',
  })
}

export function describeRun({ runId, state }: LiveRun): object {
  const { counts: agents, usage, started } = state
  return { runId, status: 'running', name: started?.meta.name, progress: describeProgress(state), agents, usage }
}

function resultOrFile({ runId, result }: Outcome): { result: Outcome['result']; resultFile?: string } {
  const json = JSON.stringify(result)
  if (json.length <= LONGEST_RESULT) return { result }
  const resultFile = join(stateDirs().runs, runId, 'result.json')
  writeFileSync(resultFile, json, { mode: PRIVATE_FILE })
  return { result: null, resultFile }
}
