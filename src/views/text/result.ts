import { isObject } from '../../common/json.js'
import { printable } from '../../common/text.js'
import type { Json } from '../../contract/json.js'
import { renderTable, widthOf } from './layout.js'

type Fields = Record<string, Json>

/** With less room than this, nothing more is indented. That also bounds the recursion. */
const NARROWEST = 20

/** A whole result, for a person at a terminal. Every row is behind a bar, so that none can pass for Cordon's own. */
export function renderResult(value: Json, columns: number, madeUp = false): string {
  const room = columns - 4
  const rows = typeof value === 'string' && value.trim() ? wrap(value, room) : block(value, room)
  return [madeUp ? 'Result (made up):' : 'Result:', ...rows.map((row) => `  | ${row}`.trimEnd())].join('\n')
}

/** A line of a report, wrapped under itself and behind its bar, so that a script's text cannot start a row. */
export function fitLine(line: string, columns: number): string[] {
  const lead = /^ *(\| )?/.exec(line)?.[0] ?? ''
  const next = lead.includes('|') ? lead : `${lead}  `
  return wrap(line.slice(lead.length), columns - next.length).map((row, at) => (at === 0 ? lead : next) + row)
}

function block(value: Json, room: number): string[] {
  if (isProse(value)) return wrap(value, room - 2).map((row) => `| ${row}`)
  if (isLeaf(value) || room < NARROWEST) return wrap(word(value), room)
  if (!Array.isArray(value)) return Object.entries(value as Fields).flatMap((entry) => field(entry, room))
  return table(value, room) ?? value.flatMap((item) => beside('- ', block(item, room - 2)))
}

function field([key, value]: [string, Json], room: number): string[] {
  const lead = `${word(key)}: `
  const left = room - sizeOf(lead)
  const short = inline(value)
  if (short !== undefined && sizeOf(short) <= left) return [lead + short]
  if (short !== undefined && isLeaf(value) && left >= room / 2) return beside(lead, wrap(short, left))
  return [...wrap(lead.trimEnd(), room), ...beside('  ', block(value, room - 2))]
}

/** Records of one shape. Their short fields are columns, and a few others may follow each row, a line each. */
function table(items: Json[], room: number): string[] | undefined {
  const keys = isObject(items[0]) ? Object.keys(items[0]) : []
  const shape = JSON.stringify(keys)
  if (items.length < 2 || !items.every((item) => isObject(item) && JSON.stringify(Object.keys(item)) === shape)) return
  const records = items as Fields[]
  const heads: string[] = []
  const others: string[] = []
  let left = room + 2
  for (const key of keys) {
    const cells = [key, ...records.map((record) => record[key] as Json)]
    const size = cells.reduce<number>((most, cell) => Math.max(most, isCell(cell) ? sizeOf(word(cell)) : left), 0) + 2
    if (size > left) others.push(key)
    else {
      heads.push(key)
      left -= size
    }
  }
  const fitsBelow = (key: string, value: Json): boolean => {
    const short = inline(value)
    return short !== undefined && sizeOf(`  ${word(key)}: ${short}`) <= room
  }
  if (heads.length <= others.length * 2) return
  if (!records.every((record) => others.every((key) => fitsBelow(key, record[key] as Json)))) return
  const cells = [heads, ...records.map((record) => heads.map((key) => record[key] as Json))]
  const below = (record?: Fields) =>
    record ? others.map((key) => `  ${word(key)}: ${inline(record[key] as Json)}`) : []
  return renderTable(cells.map((row) => row.map(word)))
    .split('\n')
    .flatMap((row, at) => [row, ...below(records[at - 1])])
}

const isProse = (value: Json): value is string => typeof value === 'string' && /\S/.test(value) && value.includes('\n')
const isLeaf = (value: Json): boolean => typeof value !== 'object' || !value || Object.keys(value).length === 0
const isCell = (value: Json): boolean => isLeaf(value) && !isProse(value)

/** A value on one line, if it is a leaf or an object of leaves. */
function inline(value: Json): string | undefined {
  if (isCell(value)) return word(value)
  if (!isObject(value) || !Object.values(value).every(isCell)) return
  const fields = Object.entries(value).map(([key, each]) => `${word(key)}: ${printable(JSON.stringify(each))}`)
  return `{ ${fields.join(', ')} }`
}

/** A string goes bare, unless it would then read as another value or hide its white space. */
function word(value: Json): string {
  const bare =
    typeof value === 'string' && !/^(true|false|null|\[\]|\{\}|-?\d[\d.e+-]*|)$|^["\s]|\s$|[\t\n]/.test(value)
  return printable(bare ? value : JSON.stringify(value))
}

function beside(lead: string, rows: string[]): string[] {
  const indent = ' '.repeat(widthOf(lead))
  return rows.map((row, at) => (at === 0 ? lead : indent) + row)
}

const sizes = new Map<string, number>()

/** Terminals differ on joined emoji and on marks, so each code point counts: a row that overflowed would lose its bar. */
function sizeOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length
  let size = 0
  for (const char of text) {
    if (!sizes.has(char)) sizes.set(char, Math.max(1, widthOf(char)))
    size += sizes.get(char) as number
  }
  return size
}

/** Untrusted text as rows that fit, broken at spaces where it has any. A line keeps its indent, as lists and code need. */
function wrap(text: string, room: number): string[] {
  const rows: string[] = []
  for (const line of printable(text).replaceAll('\t', '    ').replace(/\n$/, '').split('\n')) {
    const indent = ' '.repeat(Math.max(0, Math.min(/^ *([-*] |\d+\. )?/.exec(line)?.[0].length ?? 0, room / 2)))
    let row = ''
    let size = 0
    for (const char of line) {
      size += sizeOf(char)
      row += char
      while (size > room && row.length > indent.length + char.length) {
        const space = row.lastIndexOf(' ')
        const end = space > indent.length ? space : row.length - char.length
        rows.push(row.slice(0, end))
        row = indent + row.slice(end === space ? end + 1 : end)
        size = sizeOf(row)
      }
    }
    rows.push(row)
  }
  return rows
}
