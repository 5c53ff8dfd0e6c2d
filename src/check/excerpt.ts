import { clip } from '../common/text.js'

const MOST_BEFORE_COLUMN = 70
const LONGEST_EXCERPT = 120

/** A source line, cut around `column` when it is long. */
export function excerptOf(line: string, column: number): string {
  const cut = column - 1 - indexInExcerpt(column)
  return clip(cut > 0 ? `…${line.slice(cut + 1, cut + LONGEST_EXCERPT + 1)}` : line, LONGEST_EXCERPT)
}

/** Where a diagnostic's column lies in its excerpt, from 0. */
export function indexInExcerpt(column: number): number {
  return Math.min(column - 1, MOST_BEFORE_COLUMN)
}
