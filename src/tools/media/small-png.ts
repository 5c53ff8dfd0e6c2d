import { crc32, deflateSync } from 'node:zlib'

/** Providers scale a picture down to about this anyway, and a scan at its own size passes their limits. */
const LONGEST_SIDE = 1800

/** RGBA pixels as a PNG on white, with squares of them averaged until it is small enough. */
export function smallPng({ data, width, height }: { data: Uint8Array; width: number; height: number }): Buffer {
  const step = Math.ceil(Math.max(width, height) / LONGEST_SIDE)
  const [columns, rows] = [Math.ceil(width / step), Math.ceil(height / step)]
  // Each row starts with the number of its filter, which stays 0.
  const stride = 1 + 3 * columns
  const sums = new Float32Array(stride * rows)
  for (let y = 0, from = 0; y < height; y++) {
    for (let x = 0; x < width; x++, from += 4) {
      const to = Math.floor(y / step) * stride + 1 + 3 * Math.floor(x / step)
      const weight = (data[from + 3] as number) / 255 / step ** 2
      for (let colour = 0; colour < 3; colour++)
        sums[to + colour] = (sums[to + colour] as number) + (255 - (data[from + colour] as number)) * weight
    }
  }
  const pixels = new Uint8ClampedArray(sums.map((ink, at) => (at % stride === 0 ? 0 : 255 - ink)))
  const header = Buffer.concat([uint32(columns), uint32(rows), Buffer.from([8, 2, 0, 0, 0])])
  const chunks = [chunk('IHDR', header), chunk('IDAT', deflateSync(pixels)), chunk('IEND', Buffer.alloc(0))]
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...chunks])
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}

function chunk(type: string, content: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), content])
  return Buffer.concat([uint32(content.length), body, uint32(crc32(body))])
}
