import wrapAnsi from 'wrap-ansi'
import { widthOf } from './width.js'

/** With less room than this beside the lead, the terminal's own wrapping reads better. */
const NARROWEST = 20

/**
 * `lead`, then `text` wrapped to the right of it, where no part of the text can pass for a row of its own.
 * With no `columns`, as for a pipe, it is one line. Escape untrusted text first.
 */
export function hang(lead: string, text: string, columns?: number): string {
  const indent = widthOf(lead)
  if (!columns || columns - indent < NARROWEST) return lead + text
  return lead + wrapAnsi(text, columns - indent, { hard: true }).replaceAll('\n', `\n${' '.repeat(indent)}`)
}
