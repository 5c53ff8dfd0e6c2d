// What a call gives back. Some clients show a model only the text and some only the structured content, so both say all.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { CallToolResult } from '@modelcontextprotocol/server'
import { clip, messageOf } from '../common/text.js'
import type { Outcome } from '../contract/outcome.js'
import type { Diagnostic } from '../contract/script.js'
import { PRIVATE_FILE } from '../journal/folder.js'
import { outcomeOfFault } from '../operator/exit.js'
import { stateDirs } from '../policy/folders.js'
import type { LiveRun } from './runs.js'
import { describeProgress } from './waiting.js'

/** Claude Code takes 25,000 tokens from a tool by default. This is about 10,000, and it is sent twice. */
const MOST_RESULT_BYTES = 40_000
const PREVIEW = 2000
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
    warnings: first(outcome.warnings).map((warning) => clip(warning, LONGEST_MESSAGE)),
    diagnostics: firstDiagnostics(outcome.diagnostics),
  }
  return jsonResult(shown, outcome.status !== 'completed')
}

/** Errors come first, so that no number of warnings hides one. */
export function firstDiagnostics(diagnostics: Diagnostic[]): Diagnostic[] {
  const of = (wanted: Diagnostic['severity']): Diagnostic[] => diagnostics.filter(({ severity }) => severity === wanted)
  return [...of('error'), ...of('warning')].slice(0, MOST_LISTED)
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

function resultOrFile({ runId, result }: Outcome): object {
  const json = JSON.stringify(result)
  if (Buffer.byteLength(json) <= MOST_RESULT_BYTES) return { result }
  const resultFile = join(stateDirs().runs, runId, 'result.json')
  const shortened = { result: null, resultPreview: clip(json, PREVIEW) }
  try {
    writeFileSync(resultFile, json, { mode: PRIVATE_FILE })
    return { ...shortened, resultFile }
  } catch (error) {
    const next = `The result is too long to send, and could not be written to a file: ${messageOf(error)}. Fix that, and call wait_workflow.`
    return { ...shortened, next }
  }
}
