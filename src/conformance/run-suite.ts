import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { packagePath } from '../common/locations.js'
import { cordonError } from '../contract/errors.js'
import { EngineFault, type EngineOptions } from './adapter.js'
import { type Case, parseCase } from './case.js'
import { Engine } from './engine.js'
import type { Hello } from './protocol.js'
import { FEATURES } from './protocol.js'
import { type CaseResult, type Report, summarize } from './report.js'

export interface Suite {
  version: string
  /** In the order of their clauses. */
  cases: Case[]
}

/** The suite that ships in the package. */
export function loadSuite(folder = packagePath('fixtures', 'conformance')): Suite {
  const read = (...path: string[]): string => new TextDecoder().decode(readFileSync(join(folder, ...path)))
  const byNumbers = new Intl.Collator('en', { numeric: true }).compare
  const cases = globSync('**/*.js', { cwd: join(folder, 'cases') })
    .map((file) => parseCase(file.slice(0, -'.js'.length), read('cases', file)))
    .sort((a, b) => byNumbers(a.clause, b.clause) || byNumbers(a.id, b.id))
  return { version: JSON.parse(read('suite.json')).version, cases }
}

/** The cases that have one of `features` and match one of `names`: part of an id, or a clause's number. */
export function selectCases(cases: Case[], filter: { names: string[]; features: string[] }): Case[] {
  const features = filter.features.map((feature) => feature.toLowerCase())
  const unknown = features.find((feature) => !FEATURES.some((known) => known === feature))
  if (unknown !== undefined) {
    throw cordonError('usage', `There is no feature "${unknown}". Choose from: ${FEATURES.join(', ')}.`)
  }
  const featured = cases.filter((each) => features.length === 0 || each.features.some((it) => features.includes(it)))
  if (filter.names.length === 0) return featured
  const chosen = filter.names.flatMap((name) => {
    // A pasted path works too.
    const part = name
      .toLowerCase()
      .replaceAll('\\', '/')
      .replace(/^.*cases\/|\.js$/g, '')
    const matches = featured.filter((each) => each.id.includes(part) || each.clause === part)
    if (matches.length > 0) return matches
    throw cordonError('usage', `No case matches "${name}". \`cordon conformance --list\` shows them all.`)
  })
  return featured.filter((each) => chosen.includes(each))
}

/** Reads a list of expected failures: one id to a line, with `#` comments. */
export function parseExpectedFailures(text: string, filename: string, cases: Case[]): Set<string> {
  const ids = new Set<string>()
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const id = line.replace(/#.*/s, '').trim().toLowerCase()
    if (id === '') continue
    if (!cases.some((each) => each.id === id)) {
      const fix = 'Give one whole id to a line, such as pipeline/no-barrier. `cordon conformance --list` has them all.'
      throw cordonError('usage', `${filename}:${index + 1}: there is no case "${id.slice(0, 100)}". ${fix}`)
    }
    ids.add(id)
  }
  return ids
}

export interface SuiteOptions extends EngineOptions {
  /** Adapter processes at once. */
  jobs: number
  expectedFailures?: Set<string>
  onResult?(result: CaseResult): void
}

// An engine that refuses or fails every script would pass the cases that expect just that. So it must pass this first.
const CONTROL = parseCase(
  'control',
  `/*---
description: The engine runs a script, and relays a call and its answer.
clause: '0.0'
features: [core]
agents: { ping: pong }
expect: { result: pong!, calls: [ping] }
---*/
return (await agent('ping')) + '!'
`,
)

/** Tests an engine against the cases. Whatever the engine does, each case gets a result. An abort gives no report. */
export async function runSuite({ version, cases }: Suite, options: SuiteOptions): Promise<Report | undefined> {
  const startedAt = performance.now()
  // The control's messages are held back, and shown only if it is what fails.
  let held: (() => void)[] | undefined = []
  const trace: EngineOptions['trace'] = (from, message) => {
    if (held && Object(message).type !== 'hello') held.push(() => options.trace?.(from, message))
    else options.trace?.(from, message)
  }
  const first = new Engine({ ...options, trace: options.trace && trace })
  const engines = [first, ...Array.from({ length: options.jobs - 1 }, () => new Engine(options))]
  try {
    const { hello, fault } = await admit(first)
    if (fault !== undefined) for (const show of held) show()
    held = undefined
    const declared = ['core', ...(hello?.features ?? [])]

    async function verdictOn(each: Case, engine: Engine): Promise<Pick<CaseResult, 'status' | 'reasons'>> {
      const missing = hello ? each.features.filter((feature) => !declared.includes(feature)) : []
      if (missing.length > 0) return { status: 'skipped', reasons: [`needs ${missing.join(', ')}`] }
      const reasons = fault === undefined ? await engine.test(each) : [fault]
      return { status: reasons.length === 0 ? 'passed' : 'failed', reasons }
    }

    const results: CaseResult[] = []
    const queue = cases.entries()
    const work = async (engine: Engine): Promise<void> => {
      for (const [index, each] of queue) {
        const { id, description, clause, area, features } = each
        const caseStartedAt = performance.now()
        const verdict = await verdictOn(each, engine)
        if (options.signal?.aborted) return
        const durationMs = Math.round(performance.now() - caseStartedAt)
        const expectedToFail = options.expectedFailures?.has(id) ?? false
        results[index] = { id, description, clause, area, features, ...verdict, expectedToFail, durationMs }
        options.onResult?.(results[index])
      }
    }
    await Promise.all(engines.map(work))
    if (options.signal?.aborted) return undefined
    return summarize({ suite: version, hello, fault, results, durationMs: Math.round(performance.now() - startedAt) })
  } finally {
    await Promise.all(engines.map((engine) => engine.close()))
  }
}

/** Greets the engine and runs the control, twice if need be. With a `fault`, no case is worth running. */
async function admit(engine: Engine): Promise<{ hello?: Hello; fault?: string }> {
  try {
    const hello = await engine.greet()
    let reasons = await engine.test(CONTROL)
    if (reasons.length > 0) reasons = await engine.test(CONTROL)
    if (reasons.length === 0) return { hello }
    return { hello, fault: `The engine cannot run a script that only calls agent('ping'). ${reasons.join(' ')}` }
  } catch (error) {
    if (error instanceof EngineFault) return { fault: error.message }
    throw error
  }
}
