import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

let root: string | undefined

/** A path inside the installed package, whether this code runs from `src` or from a bundle in `dist`. */
export function packagePath(...parts: string[]): string {
  root ??= dirname(createRequire(import.meta.url).resolve('cordon/package.json'))
  return join(root, ...parts)
}
