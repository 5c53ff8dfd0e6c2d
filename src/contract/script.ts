/** A script's `meta`, with the file name standing in for a missing `name`. */
export interface WorkflowMeta {
  name: string
  description?: string
  whenToUse?: string
  phases: { title: string; detail?: string; model?: string }[]
}

/** One finding of the static check. An error refuses the script; a warning does not. */
export interface Diagnostic {
  severity: 'error' | 'warning'
  code: string
  message: string
  /** What to do about it. */
  mend?: string
  file: string
  /** From 1. */
  line: number
  /** From 1, in UTF-16 code units. */
  column: number
  /** The source line, cut around the column when it is long. */
  excerpt?: string
}

/** The literal first argument of `workflow()`. */
export type WorkflowTarget = { name: string } | { scriptPath: string }

/** A script's text, and where it came from. */
export interface ScriptSource {
  source: string
  filename: string
}

export const SUGAR_NAMES = ['phase', 'log', 'console', 'budget', 'workflow'] as const

/**
 * A checked script, as the isolate takes it. `code` is one expression:
 *
 *     (function ({ <the sugar that it mentions, and `args` in a child> }) { return async function () { 'use strict';
 *     <the source, every line and column where the author put it>
 *     } })
 */
export interface CompiledScript {
  filename: string
  code: string
}
