// Read: text, pictures, PDFs and notebooks.
import * as z from 'zod'
import { clip, count } from '../common/text.js'
import { isBinary, linesOf, MAX_FILE_BYTES, MAX_PDF_BYTES } from './disk.js'
import { filePath, load } from './files.js'
import { Damaged, formatOf } from './media/formats.js'
import { boundedLines, defineTool, type Job, MAX_LINE, type ToolResult } from './tool.js'

const DEFAULT_LINES = 2000

const input = z.object({
  file_path: filePath,
  offset: z.int().min(0).nullish().describe('The first line to show, from 1.'),
  limit: z.int().min(1).nullish().describe('How many lines to show.'),
  pages: z.string().max(100).nullish().describe('Only for a PDF: up to 20 pages, as "3" or "1-5".'),
})

type Input = z.infer<typeof input>

export const Read = defineTool({
  input,
  describe: ({ options }) =>
    `Shows a text file or a notebook, each line after its number and a tab. It also shows a PDF${options.showsPictures ? ' or a picture' : ''}.`,
  target: ({ file_path }) => file_path,
  run(given, job) {
    const bytes = load(job, (head) => (formatOf(head) === 'pdf' ? MAX_PDF_BYTES : MAX_FILE_BYTES))
    const kind = formatOf(bytes)
    if (!kind) return /\.ipynb$/i.test(given.file_path) ? showNotebook(bytes, given, job) : showText(bytes, given)
    // A PDF may have to wait for a thread, and its bytes are not held meanwhile.
    return showMedia(kind === 'pdf' ? undefined : bytes, given, job)
  },
})

async function showMedia(picture: Buffer | undefined, given: Input, job: Job): Promise<ToolResult | string> {
  try {
    return await (picture ? showBytes(picture, job) : (await import('./media/pdf.js')).showPdf(given.pages, job))
  } catch (error) {
    const bytes = error instanceof Damaged ? (picture ?? load(job, () => MAX_PDF_BYTES)) : undefined
    if (!bytes || bytes.length > MAX_FILE_BYTES || isBinary(bytes)) throw error
    // Or a project could hide code from an audit behind a signature.
    return `${(error as Damaged).message} As text:\n${showText(bytes, given)}`
  }
}

async function showBytes(bytes: Buffer, job: Job): Promise<ToolResult> {
  const kind = formatOf(bytes)
  if (!kind || kind === 'pdf') throw new Damaged('It is no picture.')
  return (await import('./media/pictures.js')).showPicture(bytes, kind, job)
}

async function showNotebook(bytes: Buffer, given: Input, job: Job): Promise<ToolResult | string> {
  const { lines, pictures } = (await import('./media/notebook.js')).renderNotebook(bytes) ?? {}
  if (!lines || !pictures) return showText(bytes, given)
  const text = numbered(lines, given)
  const start = Math.max(given.offset ?? 1, 1) - 1
  const [at, base64] = [...pictures].find(([place]) => place >= start) ?? []
  if (at === undefined || !text.includes(`${at + 1}\t${lines[at]}`)) return text
  const shown = await showBytes(Buffer.from(base64 as string, 'base64'), job).catch(
    ({ message }): ToolResult => ({ text: message }),
  )
  return { text: `${text}\nLine ${at + 1}: ${shown.text}`, picture: shown.picture }
}

const showText = (bytes: Buffer, given: Input): string => numbered(linesOf(bytes), given)

function numbered(lines: string[], { offset, limit }: Input): string {
  const first = Math.max(offset ?? 1, 1)
  if (first > lines.length) return `The file has ${count(lines.length, 'line')}.`
  const wanted = Math.min(limit ?? DEFAULT_LINES, DEFAULT_LINES)
  const cut = (line: string): string =>
    line.length > MAX_LINE ? `${clip(line, MAX_LINE)} (cut from ${count(line.length, 'character')})` : line
  return boundedLines(
    lines.slice(first - 1, first + wanted).map((line, at) => `${first + at}\t${cut(line)}`),
    wanted,
    (shown) => `The file has ${lines.length} lines. Go on from offset ${first + shown}.`,
  )
}
