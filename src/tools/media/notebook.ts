// A Jupyter notebook as lines to read: each cell under the id that NotebookEdit takes, and then its outputs.

import { stripVTControlCharacters } from 'node:util'
import * as z from 'zod'
import { tried } from '../../common/peek.js'

const text = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(''))])

const output = z.object({
  text: text.optional(),
  data: z.record(z.string(), z.unknown()).default({}),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  traceback: z.array(z.string()).default([]),
})

const notebook = z.object({
  cells: z.array(
    z.object({ id: z.string().optional(), cell_type: z.string(), source: text, outputs: z.array(output).default([]) }),
  ),
})

interface Rendering {
  lines: string[]
  /** In base64, by the place of the line that stands for each. */
  pictures: Map<number, string>
}

/** `undefined` for what is no notebook. */
export function renderNotebook(bytes: Buffer): Rendering | undefined {
  const cells = tried(() => notebook.parse(JSON.parse(new TextDecoder().decode(bytes))).cells)
  if (!cells) return undefined
  const lines: string[] = []
  const pictures = new Map<number, string>()
  const add = (words: string): void => {
    for (const line of words.replace(/\r?\n$/, '').split(/\r?\n/)) lines.push(line)
  }
  for (const [at, { id = `cell-${at}`, cell_type, source, outputs }] of cells.entries()) {
    add(`[${cell_type} cell, id ${id}]\n${source}`)
    for (const { data, ename, evalue, traceback, text: printed } of outputs) {
      const form = (type: string): string | undefined => text.safeParse(data[type]).data
      const thrown = ename && [`${ename}: ${evalue}`, ...traceback].join('\n')
      const words = printed ?? thrown ?? form('text/plain') ?? form('text/markdown') ?? form('text/html')
      add(`[output]\n${stripVTControlCharacters(words ?? `(${Object.keys(data).join(', ')})`)}`)
      const picture = form('image/png') ?? form('image/jpeg')
      if (picture) pictures.set(lines.push(`[picture: to see it, read from offset ${lines.length + 1}]`) - 1, picture)
    }
  }
  return { lines, pictures }
}
