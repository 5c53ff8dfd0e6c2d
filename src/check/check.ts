import { createHash } from 'node:crypto'
import { warnOfIgnoredOptions } from '../common/ignored-options.js'
import { SIZES } from '../common/sizes.js'
import { count, messageOf } from '../common/text.js'
import type { CompiledScript, Diagnostic, WorkflowMeta, WorkflowTarget } from '../contract/script.js'
import { findWorkflowSites, type WorkflowSite } from './children.js'
import { type Finding, Findings } from './findings.js'
import { defaultMeta, metaDeclarator, readMeta } from './meta.js'
import { refuseModuleSyntax } from './modules.js'
import { findSugar, warnOfPoisonedCalls, warnOfUnknownNames } from './names.js'
import type { DefinitionSource } from './needs/claims.js'
import { type EstimatedNeeds, estimateNeeds } from './needs/estimate.js'
import type { Reading } from './needs/reading.js'
import { warnOfHiddenCharacters } from './review/hidden-characters.js'
import type { PolicyNeeds } from './review/needs.js'
import { emptyReview, type Review, reviewScript } from './review/review.js'
import { confirmWithEsbuild, parseScript } from './syntax.js'
import { targetKey } from './target-key.js'
import type { Tree } from './tree.js'

/** How to check a script. */
export interface CheckOptions {
  /** Names the script in diagnostics, and stands in for a missing `meta.name`. Default `workflow.js`. */
  filename?: string
  /** Refuses a script that uses the sugar. */
  strict?: boolean
  /** The script is run by another's `workflow()`, so it can run none itself. */
  child?: boolean
  /** The agent definitions in reach. Those that the script uses count towards `needs`. The first of a name wins. */
  agentTypes?: readonly DefinitionSource[]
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
  needs: PolicyNeeds & EstimatedNeeds
}

interface Compilation {
  report: CheckReport
  compiled?: CompiledScript
}

/** What is cached, and so cannot depend on agent definitions. */
interface Checked extends Compilation {
  reading?: Reading
}

const MOST_CACHED = 16

/** By hash and options, least recently used first. */
const cache = new Map<string, { source: string; compilation: Checked }>()

/** Checks a script without running any of it. Never rejects: each fault is a diagnostic. */
export async function checkWorkflow(source: string, options: CheckOptions = {}): Promise<CheckReport> {
  warnOfIgnoredOptions('checkWorkflow', options, { filename: true, strict: true, child: true, agentTypes: true })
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
  const agentTypes = options?.agentTypes ?? []
  if (!Array.isArray(agentTypes) || agentTypes.some((each) => typeof each?.instructions !== 'string')) {
    const mend = 'Pass a list of { name, instructions }, as loadAgentTypes() gives it.'
    return refuse({ code: 'invalid-options', message: 'agentTypes is not a list of agent definitions.', mend })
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
    const report = structuredClone(compilation.report)
    Object.assign(report.needs, estimateNeeds(compilation.reading, agentTypes))
    return { report, ...(compilation.compiled && { compiled: compilation.compiled }) }
  } catch (error) {
    const message = `The check could not finish: ${messageOf(error)}`
    return refuse({ code: 'check-failed', message, mend: 'If esbuild is the cause, reinstall Cordon.' }, sha256)
  }
}

async function compile(
  source: string,
  sha256: string,
  options: Required<Omit<CheckOptions, 'agentTypes'>>,
): Promise<Checked> {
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
  const { reading, ...review } = reviewScript(tree, findings)

  const code = wrapScript(tree, child ? [...sugar, 'args', 'agent'] : sugar)
  if (!findings.refused) await confirmWithEsbuild(code, findings)
  const report = {
    ok: !findings.refused,
    sha256,
    meta,
    diagnostics: findings.list(),
    children,
    workflowCalls,
    sugar,
    ...withoutEstimate(review),
  }
  return report.ok ? { report, reading, compiled: Object.freeze({ filename, code }) } : { report, reading }
}

/** The report of a script that was refused unread. */
export function refusedReport(filename: string, fault: Finding, sha256 = ''): CheckReport {
  const findings = new Findings('', filename)
  findings.error(0, fault)
  return unparsedReport(sha256, findings)
}

function unparsedReport(sha256: string, findings: Findings): CheckReport {
  const nothing = { children: [], workflowCalls: [], sugar: [], ...withoutEstimate(emptyReview()) }
  return { ok: false, sha256, meta: defaultMeta(findings.file), diagnostics: findings.list(), ...nothing }
}

function withoutEstimate(review: Review): Review & Pick<CheckReport, 'needs'> {
  return { ...review, needs: { ...review.needs, ...estimateNeeds(undefined, []) } }
}

function withoutBom(source: string): string {
  return source.replace(/^\ufeff/, '')
}

/** The script as one expression, with `names` in scope. It starts on the second line, and no column moves. */
function wrapScript({ program, text }: Tree, names: string[]): string {
  const [first] = program.body
  let body = text.replace(/^#!/, '//')
  if (first && metaDeclarator(first)) {
    body = body.slice(0, first.start) + body.slice(first.start).replace('export', '      ')
  }
  return `(function ({ ${names.join(', ')} }) { return async function () { 'use strict';\n${body}\n} })`
}
