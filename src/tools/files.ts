// Edit, Write and NotebookEdit, and how every file tool opens its file.

import { isUtf8 } from 'node:buffer'
import { randomUUID } from 'node:crypto'
import { relative, sep } from 'node:path'
import * as z from 'zod'
import { sha256Of } from '../common/digest.js'
import { isInside } from '../common/programs.js'
import { count } from '../common/text.js'
import { MAX_FILE_BYTES, readBytes, writeText } from './disk.js'
import { defineTool, type Job } from './tool.js'

export const filePath = z.string().min(1).max(4096)

/** A real path as agents and the journal see it: from the agent's folder, unless it lies elsewhere. */
export function shownPath(root: string, file: string): string {
  return isInside(root, file) ? relative(root, file).split(sep).join('/') : file
}

/** The bytes of the file that the policy let through. What was seen, a missing file too, goes on record. */
export function load({ leave, root, effects }: Job, maxBytes?: (head: Buffer) => number): Buffer {
  const file = leave.path as string
  const saw = (sha256: string | null): void => {
    effects.read = [{ path: shownPath(root, file), sha256 }]
  }
  try {
    const bytes = readBytes(file, maxBytes)
    saw(sha256Of(bytes))
    return bytes
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') saw(null)
    throw error
  }
}

export function store({ leave, root, effects }: Job, content: string): void {
  writeText(leave.path as string, content)
  effects.wrote = [shownPath(root, leave.path as string)]
}

export const Write = defineTool({
  input: z.object({ file_path: filePath, content: z.string() }),
  describe: () => 'Creates a file, or replaces all of one.',
  target: ({ file_path }) => file_path,
  run({ file_path, content }, job) {
    store(job, content)
    return `Wrote ${file_path}.`
  },
})

export const Edit = defineTool({
  input: z.object({
    file_path: filePath,
    old_string: z.string().min(1).describe('The exact text, without line numbers. It must occur once.'),
    new_string: z.string(),
    replace_all: z.boolean().nullish().describe('Replace every occurrence.'),
  }),
  describe: () => 'Replaces text in a file.',
  target: ({ file_path }) => file_path,
  run({ file_path, old_string, new_string, replace_all }, job) {
    const bytes = load(job)
    if (!isUtf8(bytes)) throw new Error('It is not UTF-8, so an edit would damage it.')
    const text = bytes.toString()
    // Read shows no carriage returns, so the model's text has none.
    const withCrlf = (part: string): string => part.replace(/\r?\n/g, '\r\n')
    const crlf = text.includes('\r\n') && text.includes(withCrlf(old_string))
    const pieces = text.split(crlf ? withCrlf(old_string) : old_string)
    const found = pieces.length - 1
    if (found === 0) throw new Error('old_string is not in the file.')
    if (found > 1 && !replace_all)
      throw new Error(`old_string occurs ${found} times. Give more of it, or set replace_all.`)
    if (found * new_string.length > MAX_FILE_BYTES)
      throw new Error(`That would add over ${count(MAX_FILE_BYTES, 'byte')}.`)
    store(job, pieces.join(crlf ? withCrlf(new_string) : new_string))
    return `Made ${count(found, 'replacement')} in ${file_path}.`
  },
})

type Cell = Record<string, unknown>

export const NotebookEdit = defineTool({
  input: z.object({
    notebook_path: filePath,
    cell_id: z.string().nullish().describe('Its id, or cell-N from 0. A new cell goes after it, or else first.'),
    new_source: z.string(),
    cell_type: z.enum(['code', 'markdown']).nullish(),
    edit_mode: z.enum(['replace', 'insert', 'delete']).nullish().describe('Default: replace.'),
  }),
  describe: () => 'Replaces, inserts or deletes one cell of a Jupyter notebook.',
  target: ({ notebook_path }) => notebook_path,
  run({ notebook_path, cell_id, new_source, cell_type, edit_mode }, job) {
    const notebook: { cells?: Cell[]; nbformat_minor?: number } = JSON.parse(new TextDecoder().decode(load(job)))
    const { cells, nbformat_minor: minor = 0 } = notebook
    if (!Array.isArray(cells)) throw new Error('It is not a notebook.')
    const at = cells.findIndex((cell, place) => cell_id && (cell.id === cell_id || `cell-${place}` === cell_id))
    if (at < 0 && (cell_id || edit_mode !== 'insert')) throw new Error('No cell has that cell_id.')
    const fresh = { ...(minor >= 5 && { id: randomUUID().slice(0, 8) }), metadata: {} }
    const {
      outputs: _outputs,
      execution_count: _count,
      ...old
    }: Cell = edit_mode === 'insert' ? fresh : (cells[at] as Cell)
    const type = cell_type ?? old.cell_type ?? 'code'
    const cell = {
      ...old,
      cell_type: type,
      source: new_source,
      ...(type === 'code' && { execution_count: null, outputs: [] }),
    }
    if (edit_mode === 'insert') cells.splice(at + 1, 0, cell)
    else cells.splice(at, 1, ...(edit_mode === 'delete' ? [] : [cell]))
    store(job, `${JSON.stringify(notebook, null, 1)}\n`)
    return `Changed ${notebook_path}.`
  },
})
