import { createHash } from 'node:crypto'
import { messageOf } from '../contract/errors.js'
import { warnOfIgnoredOptions } from '../contract/ignored-options.js'
import { SIZES } from '../contract/limits.js'
import {
  type CompiledScript,
  type Diagnostic,
  targetKey,
  type WorkflowMeta,
  type WorkflowTarget,
} from '../contract/script.js'
import { count } from '../contract/text.js'
import { findWorkflowSites, type WorkflowSite } from './children.js'
import { confirmWithEsbuild } from './esbuild.js'
import { type Finding, Findings } from './findings.js'
import { defaultMeta, readMeta } from './meta.js'
import { refuseModuleSyntax } from './modules.js'
import { findSugar, warnOfPoisonedCalls, warnOfUnknownNames } from './names.js'
import { warnOfHiddenCharacters } from './review/hidden-characters.js'
import { emptyReview, type Review, reviewScript } from './review/review.js'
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
export interface CheckReport extends Review {
  /** False when any diagnostic is an error. */
  ok: boolean
  /** Of the source as given, in UTF-8. Empty when there was no source to read. */
  sha256: string
  meta: WorkflowMeta
  /** Errors first, then by position. At most 50 of one code. */
  diagnostics: Diagnostic[]
  /** The scripts that it names in `workflow()`. They are not looked up here. */
  children: WorkflowTarget[]
  workflowCalls: WorkflowSite[]
  /** Which of `phase`, `log`, `console`, `budget` and `workflow` it uses. */
  sugar: string[]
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
  warnOfIgnoredOptions('checkWorkflow', options, { filename: true, strict: true, child: true })
  return (await compileWorkflow(source, options)).report
}

/** Checks a script and, if it passes, wraps it for the isolate. Never rejects. */
export async function compileWorkflow(source: string, options: CheckOptions = {}): Promise<Compilation> {
  const settings = {
    filename: String(options?.filename ?? 'workflow.js'),
    strict: Boolean(options?.strict),
    child: Boolean(options?.child),
  }
  const refuse = (fault: Finding, hash?: string): Compilation => ({
    report: refusedReport(settings.filename, fault, hash),
  })
  if (typeof source !== 'string') {
    const mend = "Pass the script's text, as readFile(path, 'utf8') gives it."
    return refuse({ code: 'invalid-source', message: 'The source is not a string.', mend })
  }
  const sha256 = createHash('sha256').update(source).digest('hex')
  const bytes = Buffer.byteLength(withoutBom(source))
  if (bytes > SIZES.scriptBytes) {
    const message = `The script is ${count(bytes, 'byte')}, over the limit of ${SIZES.scriptBytes / 1024} KiB.`
    return refuse({ code: 'script-too-large', message, mend: 'Pass large data through args.' }, sha256)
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
    return refuse({ code: 'check-failed', message, mend: 'If esbuild is the cause, reinstall Cordon.' }, sha256)
  }
}

async function compile(source: string, sha256: string, options: Required<CheckOptions>): Promise<Compilation> {
  const { filename, strict, child } = options
  const findings = new Findings(withoutBom(source), filename)
  warnOfHiddenCharacters(findings)
  const tree = await parseScript(findings)
  if (!tree) return { report: unparsedReport(sha256, findings) }

  refuseModuleSyntax(tree, findings)
  const meta = readMeta(tree, findings)
  const workflowCalls = findWorkflowSites(tree, findings, child)
  const children = [...new Map(workflowCalls.map(({ target }) => [targetKey(target), target])).values()]
  const sugar = findSugar(tree, findings, strict)
  warnOfUnknownNames(tree, findings)
  warnOfPoisonedCalls(tree, findings)
  const review = reviewScript(tree, findings)

  const code = wrap(tree, child ? [...sugar, 'args'] : sugar)
  if (!findings.refused) await confirmWithEsbuild(code, findings)
  const report = {
    ok: !findings.refused,
    sha256,
    meta,
    diagnostics: findings.list(),
    children,
    workflowCalls,
    sugar,
    ...review,
  }
  return report.ok ? { report, compiled: Object.freeze({ filename, code }) } : { report }
}

/** The report of a script that was refused unread. */
export function refusedReport(filename: string, fault: Finding, sha256 = ''): CheckReport {
  const findings = new Findings('', filename)
  findings.error(0, fault)
  return unparsedReport(sha256, findings)
}

function unparsedReport(sha256: string, findings: Findings): CheckReport {
  const nothing = { children: [], workflowCalls: [], sugar: [], ...emptyReview() }
  return { ok: false, sha256, meta: defaultMeta(findings.file), diagnostics: findings.list(), ...nothing }
}

function withoutBom(source: string): string {
  return source.replace(/^\ufeff/, '')
}
