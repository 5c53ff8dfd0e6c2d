// Small, real pictures and PDFs.
import { deflateSync } from 'node:zlib'
import { smallPng } from '../../src/tools/media/small-png.js'

/** Each `shade` gives other bytes. */
export const png = (shade = 0, width = 8, height = 8) =>
  smallPng({ data: Buffer.alloc(4 * width * height, Buffer.from([shade, 0, 0, 255])), width, height })

export const GIF = Buffer.from('47494638396101000100800000000000ffffff2c00000000010001000002024401003b', 'hex')

/** A page is its words, `null` for a scan that has only a picture, or the bytes that draw it. */
export function pdf(...pages: (string | null | Buffer)[]) {
  const stream = (fields: string, content: Buffer) => {
    const packed = deflateSync(content, { level: 1 }).toString('latin1')
    return `<< ${fields} /Filter /FlateDecode /Length ${packed.length} >>\nstream\n${packed}\nendstream`
  }
  const drawing = (page) => (page === null ? '200 0 0 200 0 0 cm /I Do' : `BT /F 12 Tf 20 100 Td (${page}) Tj ET`)
  const resources = '/Resources << /Font << /F 3 0 R >> /XObject << /I 4 0 R >> >>'
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${5 + 2 * at} 0 R`).join(' ')}] >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    stream('/Subtype /Image /Width 30 /Height 20 /ColorSpace /DeviceGray /BitsPerComponent 8', Buffer.alloc(600, 9)),
    ...pages.flatMap((page, at) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] ${resources} /Contents ${6 + 2 * at} 0 R >>`,
      stream('', Buffer.isBuffer(page) ? page : Buffer.from(drawing(page))),
    ]),
  ]
  let body = '%PDF-1.4\n'
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`
  for (const [at, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, '0')} 00000 n \n`
    body += `${at + 1} 0 obj\n${object}\nendobj\n`
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`
  return Buffer.from(body + table + trailer, 'latin1')
}

export const notebook = (picture = png()) =>
  JSON.stringify({
    nbformat: 4,
    cells: [
      { cell_type: 'markdown', source: ['# Title\n', 'Words'] },
      {
        id: 'plot',
        cell_type: 'code',
        source: 'plot(1)',
        outputs: [
          { text: ['PRINTED\n'] },
          { data: { 'text/plain': 'Figure', 'image/png': picture.toString('base64') } },
        ],
      },
    ],
  })
