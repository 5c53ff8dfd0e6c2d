import { clip } from '../common/text.js'
import type { Code } from '../contract/error-codes.js'
import type { Diagnostic } from '../contract/script.js'

/** A place in a script. Both count from 1; the column is in UTF-16 code units. */
export interface Position {
  line: number
  column: number
}

/** What a diagnostic says, before it has a place. */
export interface Finding extends Pick<Diagnostic, 'message' | 'mend'> {
  code: Code
}

/** More of one code than this tell a reader nothing new, and would let a script flood the report. */
const MOST_OF_ONE_CODE = 50
const LONGEST_MESSAGE = 500

/** Collects one script's diagnostics, and turns offsets into positions. */
export class Findings {
  readonly #lines: { start: number; end: number }[] = []
  readonly #byCode = new Map<string, { listed: Diagnostic[]; unlisted: number }>()
  refused = false

  constructor(
    readonly text: string,
    readonly file: string,
  ) {
    let start = 0
    // The line ends of ECMAScript, so that positions agree with those of a throw.
    for (const lineEnd of text.matchAll(/\r\n|[\n\r\u2028\u2029]/g)) {
      this.#lines.push({ start, end: lineEnd.index })
      start = lineEnd.index + lineEnd[0].length
    }
    this.#lines.push({ start, end: text.length })
  }

  error(offset: number, finding: Finding): void {
    this.refused = true
    this.#add('error', offset, finding)
  }

  warn(offset: number, finding: Finding): void {
    this.#add('warning', offset, finding)
  }

  position(offset: number): Position {
    let low = 0
    for (let high = this.#lines.length - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2)
      if (this.line(middle + 1).start <= offset) low = middle
      else high = middle - 1
    }
    return { line: low + 1, column: offset - this.line(low + 1).start + 1 }
  }

  /** A position with its source line. */
  place(offset: number): Position & { excerpt: string } {
    const { line, column } = this.position(offset)
    const { start, end } = this.line(line)
    return { line, column, excerpt: excerptOf(this.text.slice(start, end), column) }
  }

  /** The offsets of a line, or of the text's end for a line past it. */
  line(line: number): { start: number; end: number } {
    return this.#lines[line - 1] ?? { start: this.text.length, end: this.text.length }
  }

  /** Errors first, so that the first diagnostic of a refused script is a reason for it. */
  list(): Diagnostic[] {
    return [...this.#byCode.values()]
      .flatMap(({ listed, unlisted }) =>
        listed.map((diagnostic) =>
          unlisted > 0 && diagnostic === listed.at(-1)
            ? { ...diagnostic, message: `${diagnostic.message} (${unlisted} more of this kind are not listed.)` }
            : diagnostic,
        ),
      )
      .sort((a, b) => rank(a) - rank(b) || a.line - b.line || a.column - b.column)
  }

  #add(severity: Diagnostic['severity'], offset: number, { code, message, mend }: Finding): void {
    const kind = this.#byCode.get(code) ?? { listed: [], unlisted: 0 }
    this.#byCode.set(code, kind)
    if (kind.listed.length === MOST_OF_ONE_CODE) {
      kind.unlisted++
      return
    }
    kind.listed.push({
      severity,
      code,
      message: clip(message, LONGEST_MESSAGE),
      ...(mend && { mend }),
      file: this.file,
      ...this.place(offset),
    })
  }
}

function rank(diagnostic: Diagnostic): number {
  return diagnostic.severity === 'error' ? 0 : 1
}

const MOST_BEFORE_COLUMN = 70
const LONGEST_EXCERPT = 120

/** A source line, cut around `column` when it is long. */
function excerptOf(line: string, column: number): string {
  const cut = column - 1 - indexInExcerpt(column)
  return clip(cut > 0 ? `…${line.slice(cut + 1, cut + LONGEST_EXCERPT + 1)}` : line, LONGEST_EXCERPT)
}

/** Where a diagnostic's column lies in its excerpt, from 0. */
export function indexInExcerpt(column: number): number {
  return Math.min(column - 1, MOST_BEFORE_COLUMN)
}
