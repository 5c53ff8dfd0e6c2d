// Guards against a search that starts outside the project or stalls the host. The policy judges the fixed part of the
// pattern as a path, and the search runs in a thread that can be ended.

import { isAbsolute, join } from 'node:path'
import { globInput, grepInput, splitGlob } from './search-input.js'
import { inThread } from './threads.js'
import { defineTool, type Job } from './tool.js'

const SKIPS = 'It enters node_modules and the like only when the path names them.'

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
