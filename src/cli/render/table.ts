import { widthOf } from './width.js'
import { hang } from './wrap.js'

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
