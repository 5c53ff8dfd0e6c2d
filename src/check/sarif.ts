import { relative, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { isInside } from '../common/programs.js'
import { printable } from '../common/text.js'
import type { Json } from '../contract/json.js'
import type { CheckReport } from './check.js'
import type { Position } from './findings.js'

/** A report, and the file that it is of. */
export interface FileReport extends CheckReport {
  file: string
  /** The least `cordon run` that would serve, by the estimate, quoted for a POSIX shell. Absent when it is refused. */
  commandLine?: string
}

const NOTES = {
  'agent-call': 'A place where the script starts agents.',
  'estimated-need': 'Words from which Cordon estimates that agents need more than to read the project.',
  'claude-code-refusal': 'Cordon accepts this, and Claude Code does not.',
}

/** Reports as one SARIF 2.1.0 log. Diagnostics are errors and warnings; what is only for a reviewer's eye is a note. */
export function toSarif(reports: FileReport[], cwd: string, version: string): object {
  const results = reports.flatMap(({ file, diagnostics, agents, claudeCodeRefusals, needs }, index) => {
    const artifactLocation = { ...locate(file, cwd), index }
    const result = (ruleId: string, level: string, text: string, { line, column }: Position) => ({
      ruleId,
      level,
      message: { text: asPlainText(text) },
      locations: [{ physicalLocation: { artifactLocation, region: { startLine: line, startColumn: column } } }],
    })
    return [
      ...diagnostics.map((found) =>
        result(found.code, found.severity, `${found.message} ${found.mend ?? ''}`.trim(), found),
      ),
      ...claudeCodeRefusals.map((found) =>
        result('claude-code-refusal', 'note', `Claude Code: ${found.reason}`, found),
      ),
      // An option is in its call's note, a child's lines are under its own file, and the artifact has a definition's.
      ...needs.evidence
        .filter((claim) => claim.file === file && !claim.option)
        .map(({ need, value, ...place }) => ({
          ...result('estimated-need', 'note', `Estimated need: ${need} ${value ?? ''}`.trim(), place),
          properties: { need, value },
        })),
      ...agents.map((site) => {
        const options = Object.entries(site.options).map(([name, value]) => `\n${name}: ${value}`)
        const { line: _line, column: _column, ...properties } = site
        return { ...result('agent-call', 'note', `agent(${site.prompt})${options.join('')}`, site), properties }
      }),
    ]
  })
  const rules = [...new Set(results.map(({ ruleId }) => ruleId))].map((id) => ({
    id,
    shortDescription: { text: NOTES[id as keyof typeof NOTES] ?? `Cordon's check reports ${id}: see docs/errors.md.` },
  }))
  const artifacts = reports.map(
    ({ file, sha256, ok, meta, phases, sugar, needs, children, texts, unknowns, commandLine }) => ({
      location: locate(file, cwd),
      ...(sha256 && { hashes: { 'sha-256': sha256 } }),
      properties: { ok, meta, phases, sugar, needs, children, texts, unknowns, commandLine },
    }),
  )
  const run = {
    tool: { driver: { name: 'cordon', version, rules } },
    originalUriBaseIds: { CWD: { uri: pathToFileURL(resolve(cwd) + sep).href } },
    columnKind: 'utf16CodeUnits',
    newlineSequences: ['\r\n', '\n', '\r', '\u2028', '\u2029'],
    artifacts,
    results,
  }
  return { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] }
}

function locate(file: string, cwd: string): Record<string, Json> {
  const path = resolve(cwd, file)
  if (!isInside(cwd, path)) return { uri: pathToFileURL(path).href }
  return { uri: relative(cwd, path).split(sep).map(encodeURIComponent).join('/'), uriBaseId: 'CWD' }
}

/** In a SARIF message `[a](b)` is a link and `{0}` a placeholder. */
function asPlainText(text: string): string {
  return printable(text).replaceAll('](', '] (').replace(/[{}]/g, '$&$&')
}
