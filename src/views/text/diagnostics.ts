import { indexInExcerpt } from '../../check/findings.js'
import { printable, printableLine } from '../../common/text.js'
import type { Diagnostic } from '../../contract/script.js'
import { widthOf } from './layout.js'

const LONGEST_LINE = 1000

/** Each diagnostic with its place, its source line and its fix. There is no line break after the last. */
export function renderDiagnostics(diagnostics: readonly Diagnostic[]): string {
  return diagnostics.map(renderDiagnostic).join('\n')
}

function renderDiagnostic({ severity, code, message, mend, file, line, column, excerpt }: Diagnostic): string {
  const lines = [printableLine(`${file}:${line}:${column}: ${severity} ${code}: ${message}`, LONGEST_LINE)]
  if (excerpt?.trim()) {
    const indent = ' '.repeat(widthOf(asShown(excerpt.slice(0, indexInExcerpt(column)))))
    lines.push(`  ${line} | ${asShown(excerpt)}`, `  ${' '.repeat(String(line).length)} | ${indent}^`)
  }
  if (mend) lines.push(`  ${printableLine(mend, LONGEST_LINE)}`)
  return lines.join('\n')
}

function asShown(source: string): string {
  return printable(source).replaceAll('\t', '  ')
}
