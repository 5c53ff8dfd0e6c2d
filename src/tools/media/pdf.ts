// Read of a PDF: its pages as a document where the back end can pass one, and otherwise their text.
import { count } from '../../common/text.js'
import { inThread } from '../threads.js'
import type { Job, ToolResult } from '../tool.js'
import { Damaged, passesTotal } from './formats.js'
import type { PdfReading } from './pdf-pages.js'
import { showPicture } from './pictures.js'

const MAX_PAGES = 20

function rangeOf(pages: string | null | undefined): [first: number, last: number] {
  const [, from, dash, to] = /^\s*(\d{1,9})\s*(?:([-–])\s*(\d{1,9})?)?\s*$/.exec(pages?.trim() || '1-') ?? []
  const first = Number(from)
  const last = to ? Number(to) : dash ? first + MAX_PAGES - 1 : first
  if (!(first >= 1 && last >= first)) throw new Error('Give pages as "3" or "1-5", counted from 1.')
  if (last - first >= MAX_PAGES) throw new Error(`One use shows ${MAX_PAGES} pages at most. Ask for fewer.`)
  return [first, last]
}

/** Throws `Damaged`. */
export async function showPdf(pages: string | null | undefined, job: Job): Promise<ToolResult> {
  const [first, last] = rangeOf(pages)
  const { showsPictures = false, mediaLimits: { documentBytes = 0 } = {} } = job.options
  const task = { task: 'pdf', path: job.leave.path as string, first, last, documentBytes, showsPictures } as const
  const reading: PdfReading = JSON.parse(await inThread(task, job.context.signal))
  if ('damage' in reading) throw new Damaged(`It begins as a PDF, and is damaged or cut short: ${reading.damage}`)
  const { total, texts, document, scan } = reading

  const about = (end: number): string => {
    const next = end < total ? ` Go on with pages "${end + 1}-${Math.min(total, end + MAX_PAGES)}".` : ''
    return `A PDF of ${count(total, 'page')}. This is ${end === first ? `page ${end}` : `pages ${first}-${end}`}.${next}`
  }
  const hint = showsPictures && texts.length > 1 ? ' If it is a scan, read this page alone to see it.' : ''
  const text = [
    `${about(first + texts.length - 1)} Only the text follows, with no figures.`,
    ...texts.map((words, at) => `[Page ${first + at}]\n${words || `(No text.${hint})`}`),
  ].join('\n\n')
  if (document && !passesTotal(job, Buffer.byteLength(document, 'base64'))) {
    const end = Math.min(last, total)
    return { text: about(end), document: { base64: document, pages: end - first + 1, text } }
  }
  if (!scan) return { text }
  const { text: words, picture } = showPicture(Buffer.from(scan, 'base64'), 'png', job)
  return { text: `${text}\n\nThe largest picture on the page: ${words}`, picture }
}
