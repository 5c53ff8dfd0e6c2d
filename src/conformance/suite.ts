import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { packagePath } from '../common/locations.js'
import { CordonError } from '../contract/errors.js'
import { type Case, parseCase } from './case.js'
import { FEATURES } from './features.js'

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
    throw new CordonError('usage', `There is no feature "${unknown}". Choose from: ${FEATURES.join(', ')}.`)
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
    throw new CordonError('usage', `No case matches "${name}". \`cordon conformance --list\` shows them all.`)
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
      const mend = 'Give one whole id to a line, such as pipeline/no-barrier. `cordon conformance --list` has them all.'
      throw new CordonError('usage', `${filename}:${index + 1}: there is no case "${id.slice(0, 100)}". ${mend}`)
    }
    ids.add(id)
  }
  return ids
}
