import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, isAbsolute, join, relative, sep } from 'node:path'
import picomatch from 'picomatch'
import { messageOf } from '../contract/errors.js'
import { clip, count } from '../contract/text.js'
import { type PathGuard, pathGuard } from '../policy/path-guard.js'
import type { InputOf } from './definitions.js'
import { linesOf } from './files.js'
import { readTextFile } from './project-files.js'
import { admit, boundedLines, Denied } from './tool.js'

export type Search = { cwd: string } & (
  | { tool: 'Glob'; input: InputOf<'Glob'> }
  | { tool: 'Grep'; input: InputOf<'Grep'> }
)

export interface Found {
  status: 'ok' | 'denied' | 'failed'
  text: string
}

// A fixed list, and not .gitignore: a project under audit does not get to choose what its auditors see.
const SKIPPED = new Set(['.git', '.hg', '.svn', '.jj', 'node_modules', '.venv', '__pycache__'])
const MAX_RESULTS = 2000
const MAX_SEARCHED_BYTES = 32 * 1024 * 1024
const MAX_SHOWN = 400

/** Runs a pattern that a model wrote, which may take for ever: call it only where it can be ended. */
export function search(job: Search): Found {
  try {
    const guard = pathGuard(job.cwd)
    const root = realpathSync.native(job.cwd)
    const shown = (file: string): string => relative(root, file).split(sep).join('/')
    const lines = job.tool === 'Glob' ? glob(job.input, guard, shown) : grep(job.input, guard, shown)
    const text = boundedLines(lines, MAX_RESULTS, () => 'There are more. Narrow the search to see them.')
    return { status: 'ok', text: text || 'Nothing matches.' }
  } catch (error) {
    return { status: error instanceof Denied ? 'denied' : 'failed', text: messageOf(error) }
  }
}

function* glob(
  { pattern, path }: InputOf<'Glob'>,
  guard: PathGuard,
  shown: (file: string) => string,
): Generator<string> {
  const { base, glob: rest, negated } = picomatch.scan(pattern, { unescape: true })
  if (negated) throw new Error('Say which files you want, not which you do not.')
  const start = admit(guard, isAbsolute(base) ? base : join(path || '.', base), 'read')
  const stats = statSync(start, { throwIfNoEntry: false })
  if (stats?.isFile() && rest === '') yield shown(start)
  if (!stats?.isDirectory()) return
  const matches = picomatch(rest || '**', { dot: true })
  for (const file of filesBelow(start, guard, (file) => matches(relative(start, file)))) yield shown(file)
}

function* grep(input: InputOf<'Grep'>, guard: PathGuard, shown: (file: string) => string): Generator<string> {
  const inline = input.pattern.startsWith('(?i)')
  const expression = new RegExp(input.pattern.slice(inline ? 4 : 0), inline || input['-i'] ? 'i' : '')
  const start = admit(guard, input.path || '.', 'read')
  const matches = picomatch(input.glob ?? '**', { dot: true })
  const wanted = (file: string): boolean =>
    input.glob?.includes('/') ? matches(shown(file)) || matches(relative(start, file)) : matches(basename(file))
  const isFolder = statSync(start).isDirectory()
  let unread = 0
  for (const file of isFolder ? filesBelow(start, guard, wanted) : [start]) {
    let lines: string[] = []
    try {
      lines = linesOf(readTextFile(file, MAX_SEARCHED_BYTES))
    } catch (error) {
      if (!isFolder) throw error
      unread++
    }
    if (input.output_mode === 'files_with_matches') {
      if (lines.some((line) => expression.test(line))) yield shown(file)
      continue
    }
    for (const [index, line] of lines.entries()) {
      const at = line.search(expression)
      if (at >= 0) yield `${shown(file)}:${index + 1}:${around(line, at)}`
    }
  }
  if (unread > 0) yield `(Not searched, as binary, huge or unreadable: ${count(unread, 'file')}.)`
}

/** The part of a long line that holds the match. */
function around(line: string, at: number): string {
  const from = line.length > MAX_SHOWN ? Math.max(0, at - MAX_SHOWN / 4) : 0
  return (from > 0 ? '…' : '') + clip(line.slice(from).replace(/^[\udc00-\udfff]/, ''), MAX_SHOWN)
}

/** The wanted files that the agent may read, in order of name. Links to folders are not followed. */
function* filesBelow(folder: string, guard: PathGuard, wanted: (file: string) => boolean): Generator<string> {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name)
    if (entry.isDirectory()) {
      if (!SKIPPED.has(entry.name)) yield* filesBelow(path, guard, wanted)
    } else if (wanted(path) && guard(path, 'read').allowed) {
      if (entry.isFile() || statSync(path, { throwIfNoEntry: false })?.isFile()) yield path
    }
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((left, right) => (left.name < right.name ? -1 : 1))
  } catch {
    return []
  }
}
