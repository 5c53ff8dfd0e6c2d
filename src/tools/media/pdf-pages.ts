// Takes pages out of a PDF, in a tool thread: the file decides how long that takes, and how much it unpacks to.
import { extractImages, extractText, getDocumentProxy } from 'unpdf'
import { clip, count, messageOf } from '../../common/text.js'
import { MAX_PDF_BYTES, readBytes } from '../disk.js'
import { MAX_OUTPUT } from '../tool.js'
import { MIB } from './formats.js'
import { smallPng } from './small-png.js'

export interface PdfTask {
  task: 'pdf'
  path: string
  first: number
  last: number
  /** The most that may be passed as a document. */
  documentBytes: number
  showsPictures: boolean
}

/** `texts` are those of the pages that fit one result. `document` and `scan` are in base64. */
export type PdfReading = { total: number; texts: string[]; document?: string; scan?: string } | { damage: string }

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>

const MAX_UNPACKED = 256 * MIB
const MAX_PIXELS = 36_000_000

export function readPdf(task: PdfTask): Promise<PdfReading> {
  supplyNewerBuiltIns()
  const bytes = readBytes(task.path, MAX_PDF_BYTES)
  return withBoundedBuffers(async () => {
    let pdf: Pdf
    try {
      pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, maxImageSize: MAX_PIXELS })
    } catch (error) {
      if ((error as Error).name === 'PasswordException') throw new Error('It is a PDF that needs a password.')
      return { damage: messageOf(error) }
    }
    try {
      return await readPages(pdf, bytes, task)
    } finally {
      await pdf.loadingTask.destroy()
    }
  })
}

async function readPages(pdf: Pdf, bytes: Buffer, task: PdfTask): Promise<PdfReading> {
  const { first, documentBytes, showsPictures } = task
  const total = pdf.numPages
  if (first > total) throw new Error(`The PDF has only ${count(total, 'page')}.`)
  const last = Math.min(task.last, total)
  const texts: string[] = []
  for (let page = first, room = MAX_OUTPUT; page <= last; page++) {
    const text = (await extractText(pdf, { pages: [page], mergePages: false })).text.join('').trim()
    room -= text.length
    if (room < 0 && page > first) break
    texts.push(room < 0 ? `${clip(text, MAX_OUTPUT)} (cut from ${count(text.length, 'character')})` : text)
  }
  if (documentBytes > 0) {
    const isAll = first === 1 && last === total
    const part = isAll ? bytes : await pdf.extractPages([{ document: null, includePages: [[first - 1, last - 1]] }])
    if (part && part.length <= documentBytes) return { total, texts, document: Buffer.from(part).toString('base64') }
  }
  const pictures = showsPictures && first === last ? await extractImages(pdf, first) : []
  const [largest] = pictures.sort((left, right) => right.data.length - left.data.length)
  return { total, texts, scan: largest && smallPng(largest).toString('base64') }
}

/**
 * A thread's limit on memory leaves out buffers, and a megabyte of PDF can unpack to a gigabyte. PDF.js has no limit of
 * its own, but without `DecompressionStream` it unpacks into arrays that it asks this constructor for.
 */
async function withBoundedBuffers<Result>(work: () => Promise<Result>): Promise<Result> {
  const real = { Uint8Array, DecompressionStream }
  const ceiling = process.memoryUsage().arrayBuffers + MAX_UNPACKED
  let excess: Error | undefined
  const bounded: typeof Uint8Array = new Proxy(Uint8Array, {
    construct(target, given, subclass): object {
      const [size] = given
      if (typeof size === 'number' && size > MIB && process.memoryUsage().arrayBuffers + size > ceiling) {
        excess = new Error(`The PDF is too large: it unpacks to over ${count(MAX_UNPACKED, 'byte')}. Try fewer pages.`)
        throw excess
      }
      return Reflect.construct(target, given, subclass === bounded ? target : subclass)
    },
  })
  Object.assign(globalThis, { Uint8Array: bounded, DecompressionStream: undefined })
  try {
    const result = await work()
    // PDF.js passes over a part that fails, which would look like an empty page.
    if (excess) throw excess
    return result
  } finally {
    Object.assign(globalThis, real)
  }
}

// PDF.js brings most of the newer built-ins that it uses, and Node.js 20 lacks these too. Only a tool thread gets them.
// The version of unpdf is exact, because a later one may need more.

function supply(owner: object, name: string, value: unknown): void {
  if (!(name in owner)) Object.defineProperty(owner, name, { value, writable: true, configurable: true })
}

function supplyNewerBuiltIns(): void {
  const prototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()))
  supply(globalThis, 'Iterator', { prototype })
  for (const name of ['filter', 'find', 'some'] as const) {
    supply(prototype, name, function (this: Iterable<unknown>, test: () => boolean) {
      const found = [...this][name](test)
      return name === 'filter' ? (found as unknown[]).values() : found
    })
  }
  supply(prototype, 'toArray', function (this: Iterable<unknown>) {
    return [...this]
  })
  supply(Set.prototype, 'intersection', function (this: Set<unknown>, other: Set<unknown>) {
    return new Set([...this].filter((item) => other.has(item)))
  })
  supply(ArrayBuffer.prototype, 'transferToFixedLength', function (this: ArrayBuffer, length = this.byteLength) {
    const copy = new Uint8Array(length)
    copy.set(new Uint8Array(this).subarray(0, length))
    return copy.buffer
  })
}
