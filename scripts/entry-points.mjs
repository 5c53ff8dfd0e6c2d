import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './step.mjs'

const backends = readdirSync(join(ROOT, 'src/entries/backends')).map((file) => `backends/${file.replace(/\.ts$/, '')}`)

/** The library's modules: each one's path in dist, with its path in src. Neither has an extension. */
export const ENTRY_POINTS = {
  index: 'index',
  ...Object.fromEntries(
    ['authoring', 'workspace', 'tools', 'runs', ...backends.sort()].map((name) => [name, `entries/${name}`]),
  ),
}
