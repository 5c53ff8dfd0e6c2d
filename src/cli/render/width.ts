import { createRequire } from 'node:module'

// Its emoji patterns take longer to load than a short run takes, and most text does not need them.
const stringWidth = (): typeof import('string-width') => createRequire(import.meta.url)('string-width')

/** The columns that `text` takes in a terminal. */
export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth().default(text)
}
