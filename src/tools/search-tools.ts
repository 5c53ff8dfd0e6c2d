// Glob and Grep, as the model sees them. The search itself runs in a thread.
import { isAbsolute, join } from 'node:path'
import * as z from 'zod'
import { inThread } from './threads.js'
import { defineTool, type Job } from './tool.js'

const pattern = z.string().min(1).max(1000)
const path = z.string().max(4096).nullish().describe('The file or folder to search. Default: the working directory.')
const lines = z.int().min(0).nullish()

const SKIPS = 'It enters node_modules and the like only when the path names them.'

const globInput = z.object({ pattern: pattern.describe('Such as src/**/*.{ts,tsx}'), path })
const grepInput = z.object({
  pattern: pattern.describe('A regular expression, tried on each line.'),
  path,
  glob: pattern.nullish().describe('Only files that match this, such as *.ts'),
  type: z.string().max(40).nullish().describe('Only files of this language, such as js or py.'),
  '-i': z.boolean().nullish().describe('Ignore letter case.'),
  '-A': lines.describe('Lines to show after each match.'),
  '-B': lines.describe('Lines to show before each match.'),
  '-C': lines.describe('Lines to show around each match.'),
  multiline: z.boolean().nullish().describe('Let a match span lines.'),
  output_mode: z.enum(['content', 'files_with_matches', 'count']).nullish().describe('Default: content.'),
  head_limit: lines.describe('The most lines to show.'),
  offset: lines.describe('Lines of the result to pass over first.'),
})

export type GlobInput = z.infer<typeof globInput>
export type GrepInput = z.infer<typeof grepInput>

/** A glob's folders before its first wildcard, and the rest of it. */
export function splitGlob(glob: string): [folder: string, rest: string] {
  const parts = glob.split('/')
  const wild = parts.findIndex((part) => /[*?[{(\\]/.test(part))
  return wild < 0
    ? [glob, '']
    : [parts.slice(0, wild).join('/') || (isAbsolute(glob) ? '/' : ''), parts.slice(wild).join('/')]
}

const where = ({ root, leave, pathRules }: Job) => ({ root, start: leave.path as string, rules: pathRules })

export const Glob = defineTool({
  input: globInput,
  describe: () => `Lists the files whose paths match a glob. ${SKIPS}`,
  target({ pattern, path }) {
    const [folder] = splitGlob(pattern)
    return isAbsolute(folder) ? folder : join(path || '.', folder)
  },
  run: (input, job) => inThread({ task: 'glob', input, ...where(job) }, job.context.signal),
})

export const Grep = defineTool({
  input: grepInput,
  describe: () => `Finds lines in text files, as path:line:text. ${SKIPS}`,
  target: ({ path }) => path || '.',
  run: (input, job) => inThread({ task: 'grep', input, ...where(job) }, job.context.signal),
})
