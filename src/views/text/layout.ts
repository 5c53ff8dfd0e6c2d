import { createRequire } from 'node:module'

// Their emoji patterns are slow to load, and most text does not need them.
const stringWidth = (): typeof import('string-width') => createRequire(import.meta.url)('string-width')
const wrapAnsi = (): typeof import('wrap-ansi') => createRequire(import.meta.url)('wrap-ansi')

/** The columns that `text` takes in a terminal. */
export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth().default(text)
}

/** With less room than this beside the lead, the terminal's own wrapping reads better. */
const NARROWEST = 20

/**
 * `lead`, then `text` wrapped to the right of it, where no part of the text can pass for a row of its own.
 * With no `columns`, as for a pipe, it is one line. Escape untrusted text first.
 */
export function hang(lead: string, text: string, columns?: number): string {
  const indent = widthOf(lead)
  if (!columns || columns - indent < NARROWEST) return lead + text
  const wrapped = wrapAnsi().default(text, columns - indent, { hard: true })
  return lead + wrapped.replaceAll('\n', `\n${' '.repeat(indent)}`)
}

/** Rows as aligned columns, with wide characters counted. Escape untrusted cells first. `right` lists the columns of figures. */
export function renderTable(rows: string[][], right: number[] = []): string {
  const widths: number[] = []
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell))
  const pad = (cell: string, at: number): string => {
    const gap = ' '.repeat((widths[at] as number) - widthOf(cell))
    return right.includes(at) ? gap + cell : cell + gap
  }
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n')
}

/** A table whose last column is prose, which is wrapped under itself to fit `columns`. */
export function renderList(rows: string[][], columns?: number): string {
  const leads = renderTable(rows.map((row) => [...row.slice(0, -1), '.'])).split('\n')
  return rows.map((row, at) => hang(leads[at]?.slice(0, -1) ?? '', row.at(-1) ?? '', columns).trimEnd()).join('\n')
}
