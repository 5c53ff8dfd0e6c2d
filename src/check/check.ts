import { createHash } from 'node:crypto'
import { messageOf } from '../contract/errors.js'
import { SIZES } from '../contract/limits.js'
import type { CompiledScript, Diagnostic, WorkflowMeta, WorkflowTarget } from '../contract/script.js'
import { count } from '../contract/text.js'
import { findChildren } from './children.js'
import { confirmWithEsbuild } from './esbuild.js'
import { Findings } from './findings.js'
import { defaultMeta, readMeta } from './meta.js'
import { refuseModuleSyntax } from './modules.js'
import { findSugar, warnOfPoisonedCalls, warnOfUnknownNames } from './names.js'
import { parseScript } from './syntax.js'
import { wrap } from './wrap.js'

/** How to check a script. */
export interface CheckOptions {
  /** Names the script in diagnostics, and stands in for a missing `meta.name`. Default `workflow.js`. */
  filename?: string
  /** Refuses a script that uses the sugar. */
  strict?: boolean
  /** The script is run by another's `workflow()`, so it can run none itself. */
  child?: boolean
}

/** What the static check found, as plain JSON. Text in it comes from the script. */
export interface CheckReport {
  /** False when any diagnostic is an error. */
  ok: boolean
  /** Of the source as given, in UTF-8. */
  sha256: string
  meta: WorkflowMeta
  /** Errors first, then by position. At most 50 of one code. */
  diagnostics: Diagnostic[]
  /** The scripts that it names in `workflow()`. They are not looked up here. */
  children: WorkflowTarget[]
}

interface Compilation {
  report: CheckReport
  compiled?: CompiledScript
}

const MOST_CACHED = 16

/** By hash and options, least recently used first. */
const cache = new Map<string, { source: string; compilation: Compilation }>()

/** Checks a script without running any of it. Never rejects: each fault is a diagnostic. */
export async function checkWorkflow(source: string, options: CheckOptions = {}): Promise<CheckReport> {
  return (await compileWorkflow(source, options)).report
}

/** Checks a script and, if it passes, wraps it for the isolate. Never rejects. */
export async function compileWorkflow(source: string, options: CheckOptions = {}): Promise<Compilation> {
  const settings = {
    filename: String(options?.filename ?? 'workflow.js'),
    strict: Boolean(options?.strict),
    child: Boolean(options?.child),
  }
  if (typeof source !== 'string') {
    const mend = "Pass the script's text, as readFile(path, 'utf8') gives it."
    return refusal('', settings.filename, 'invalid-source', 'The source is not a string.', mend)
  }
  const sha256 = createHash('sha256').update(source).digest('hex')
  const bytes = Buffer.byteLength(withoutBom(source))
  if (bytes > SIZES.scriptBytes) {
    const message = `The script is ${count(bytes, 'byte')}, over the limit of ${SIZES.scriptBytes / 1024} KiB.`
    return refusal(sha256, settings.filename, 'script-too-large', message, 'Pass large data through args.')
  }
  const key = JSON.stringify([sha256, settings])
  try {
    const cached = cache.get(key)
    // Strings that differ only in lone surrogates share a hash.
    const compilation = cached?.source === source ? cached.compilation : await compile(source, sha256, settings)
    cache.delete(key)
    cache.set(key, { source, compilation })
    if (cache.size > MOST_CACHED) cache.delete(cache.keys().next().value as string)
    return { ...compilation, report: structuredClone(compilation.report) }
  } catch (error) {
    const message = `The check could not finish: ${messageOf(error)}`
    return refusal(sha256, settings.filename, 'check-failed', message, 'If esbuild is the cause, reinstall Cordon.')
  }
}

async function compile(source: string, sha256: string, options: Required<CheckOptions>): Promise<Compilation> {
  const { filename, strict, child } = options
  const findings = new Findings(withoutBom(source), filename)
  const tree = await parseScript(findings)
  if (!tree) return { report: unparsedReport(sha256, findings) }

  refuseModuleSyntax(tree, findings)
  const meta = readMeta(tree, findings)
  const children = findChildren(tree, findings, child)
  const sugar = findSugar(tree, findings, strict)
  warnOfUnknownNames(tree, findings)
  warnOfPoisonedCalls(tree, findings)

  const code = wrap(tree, child ? [...sugar, 'args'] : sugar)
  if (!findings.refused) await confirmWithEsbuild(code, findings)
  const report = { ok: !findings.refused, sha256, meta, diagnostics: findings.list(), children }
  return report.ok ? { report, compiled: Object.freeze({ filename, code }) } : { report }
}

function refusal(sha256: string, filename: string, code: string, message: string, mend: string): Compilation {
  const findings = new Findings('', filename)
  findings.error(0, { code, message, mend })
  return { report: unparsedReport(sha256, findings) }
}

function unparsedReport(sha256: string, findings: Findings): CheckReport {
  return { ok: false, sha256, meta: defaultMeta(findings.file), diagnostics: findings.list(), children: [] }
}

function withoutBom(source: string): string {
  return source.replace(/^\ufeff/, '')
}
