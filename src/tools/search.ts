// Runs patterns that a model wrote, which may take for ever: call it only where it can be ended.
// A search names whatever it passed over, so that a project cannot hide code from an audit in silence.

import { type Dirent, readdirSync, statSync } from 'node:fs'
import { basename, join, relative } from 'node:path'
import picomatch from 'picomatch'
import { statOf } from '../common/peek.js'
import { clip, count } from '../common/text.js'
import { type PathGuard, type PathRules, pathGuard } from '../policy/path-guard.js'
import { linesOf, readBytes } from './disk.js'
import { shownPath } from './files.js'
import { expressionOf, type GlobInput, type GrepInput, splitGlob } from './search-input.js'
import { boundedLines } from './tool.js'

/** `start` is a real path that the policy has let through. */
export type Search = { root: string; start: string; rules: PathRules } & (
  | { task: 'glob'; input: GlobInput }
  | { task: 'grep'; input: GrepInput }
)

// A fixed list, and not .gitignore: a project under audit does not get to choose what its auditors see.
const SKIPPED = new Set(['.git', '.hg', '.svn', '.jj', 'node_modules', '.venv', '__pycache__'])
const MAX_RESULTS = 2000
const MAX_SEARCHED_BYTES = 32 * 1024 * 1024
const MAX_SHOWN = 400
const MAX_NAMED = 20

/** Languages whose files do not all end in the language's name. */
const TYPES: Record<string, string> = {
  ...{ js: 'js,jsx,mjs,cjs,vue', ts: 'ts,tsx,mts,cts', py: 'py,pyi', rust: 'rs', ruby: 'rb', c: 'c,h' },
  ...{ cpp: 'cpp,cc,cxx,hpp,hh,h', csharp: 'cs', kotlin: 'kt,kts', yaml: 'yaml,yml', md: 'md,mdx,markdown' },
  ...{ sh: 'sh,bash,zsh', html: 'html,htm', css: 'css,scss', elixir: 'ex,exs', haskell: 'hs', perl: 'pl,pm' },
  ...{
    terraform: 'tf,tfvars',
    protobuf: 'proto',
    powershell: 'ps1,psm1',
    erlang: 'erl,hrl',
    objc: 'm,h',
    ocaml: 'ml,mli',
  },
}
const TYPE_NAMES: Record<string, string> = {
  ...{ javascript: 'js', typescript: 'ts', python: 'py', markdown: 'md', golang: 'go' },
  ...{ shell: 'sh', bash: 'sh', yml: 'yaml', tf: 'terraform' },
}

export function search(job: Search): string {
  const walk = new Walk(job)
  const { offset, head_limit: limit } = job.task === 'grep' ? job.input : ({} as GrepInput)
  const lines = job.task === 'glob' ? glob(job.input, walk) : grep(job.input, walk)
  const more = (): string => 'There are more. Narrow the search to see them.'
  const text = boundedLines(after(offset ?? 0, lines), Math.min(limit || MAX_RESULTS, MAX_RESULTS), more)
  const nothing = offset ? `Nothing matches past offset ${offset}.` : 'Nothing matches.'
  return [text || nothing, ...walk.passedOver()].join('\n')
}

function* after(skipped: number, lines: Iterable<string>): Generator<string> {
  let at = 0
  for (const line of lines) if (at++ >= skipped) yield line
}

/** Brackets are a folder's name as often as a pattern, as in `app/(auth)/[id]`, so both readings match. */
function globMatcher(pattern: string): (path: string) => boolean {
  const readings = [/$^/g, /(?<!\\)[()]/g, /(?<!\\)[()[\]]/g].map((marks) => pattern.replace(marks, '\\$&'))
  const matchers = [...new Set(readings)].map((reading) => picomatch(reading, { dot: true, flags: 's' }))
  return (path) => matchers[pattern.startsWith('!') ? 'every' : 'some']((matches) => matches(path))
}

function* glob({ pattern }: GlobInput, walk: Walk): Generator<string> {
  if (/^!(?!\()/.test(pattern)) throw new Error('Say which files you want, not which you do not.')
  const [, rest] = splitGlob(pattern)
  const stats = statSync(walk.start, { throwIfNoEntry: false })
  if (stats?.isFile() && rest === '') yield walk.shown(walk.start)
  if (!stats?.isDirectory()) return
  const matches = globMatcher(rest || '**')
  const depth = rest === '' || /\*\*|[{(]/.test(rest) ? Number.POSITIVE_INFINITY : rest.split('/').length
  for (const { path } of walk.files((file) => matches(relative(walk.start, file)), rest, depth)) yield walk.shown(path)
}

function fileFilter({ glob, type }: GrepInput, walk: Walk): (file: string) => boolean {
  const language = type && (TYPE_NAMES[type.toLowerCase()] ?? type.toLowerCase().replace(/^\*?\./, ''))
  const endings = language && (TYPES[language] ?? language).split(',')
  const globs = (glob ? [glob, ...glob.split(/[\s,]+(?![^{]*\})/)] : []).filter(Boolean).map((text) => {
    const matches = globMatcher(text.replace(/^!?(\.\/)?/, ''))
    const fits = (file: string): boolean =>
      (text.includes('/')
        ? [walk.shown(file), `/${walk.shown(file)}`, relative(walk.start, file), file]
        : [basename(file)]
      ).some(matches)
    return { excludes: text.startsWith('!'), fits }
  })
  const [excluding, including] = [true, false].map((kind) => globs.filter(({ excludes }) => excludes === kind))
  return (file) =>
    (!endings || endings.some((ending) => file.toLowerCase().endsWith(`.${ending}`))) &&
    !excluding?.some(({ fits }) => fits(file)) &&
    (!including?.length || including.some(({ fits }) => fits(file)))
}

function* grep(input: GrepInput, walk: Walk): Generator<string> {
  const expression = expressionOf(input)
  const isFolder = statSync(walk.start).isDirectory()
  const [before, behind] = [input['-B'] ?? input['-C'] ?? 0, input['-A'] ?? input['-C'] ?? 0]
  const alone = [{ path: walk.start, real: walk.start }]
  let hasFiles = false
  for (const { path, real } of isFolder ? walk.files(fileFilter(input, walk), input.glob ?? '') : alone) {
    hasFiles = true
    let lines: string[]
    try {
      lines = linesOf(readBytes(real, MAX_SEARCHED_BYTES))
    } catch (error) {
      if (!isFolder) throw error
      walk.pass('as binary, huge or unreadable', path)
      continue
    }
    const found = matchingLines(lines, expression)
    if (found.size === 0) continue
    const name = walk.shown(path)
    if (input.output_mode === 'files_with_matches') yield name
    else if (input.output_mode === 'count') yield `${name}:${found.size}`
    else {
      let next = 0
      for (const index of found.keys()) {
        for (next = Math.max(next, index - before); next <= index + behind && next < lines.length; next++) {
          const mark = found.has(next) ? ':' : '-'
          yield `${name}${mark}${next + 1}${mark}${around(lines[next] as string, found.get(next) ?? 0)}`
        }
      }
    }
  }
  // Otherwise a type that is not known here would read as code that is not there.
  if (!hasFiles && (input.type || input.glob)) yield 'No file has that type or fits that glob, so none was searched.'
}

/** For each line that matches, where in it. A global expression is one that may span lines. */
function matchingLines(lines: string[], expression: RegExp): Map<number, number> {
  const found = new Map<number, number>()
  if (!expression.global) {
    for (const [index, line] of lines.entries()) {
      const at = line.search(expression)
      if (at >= 0) found.set(index, at)
    }
    return found
  }
  const text = lines.map((line) => `${line}\n`).join('')
  let [line, lineStart] = [0, 0]
  for (const { index, 0: match } of text.matchAll(expression)) {
    if (index === text.length) break
    for (; index > lineStart + (lines[line] as string).length; line++) lineStart += (lines[line] as string).length + 1
    for (const more of match.replace(/\n$/, '').split('\n').keys())
      found.set(line + more, more === 0 ? index - lineStart : 0)
  }
  return found
}

/** The part of a long line that holds the match. */
function around(line: string, at: number): string {
  const from = line.length > MAX_SHOWN ? Math.max(0, at - MAX_SHOWN / 4) : 0
  return (from > 0 ? '…' : '') + clip(line.slice(from).replace(/^[\udc00-\udfff]/, ''), MAX_SHOWN)
}

/** A walk over what an agent may read, which remembers what it left out. */
class Walk {
  readonly start: string
  private readonly guard: PathGuard
  private readonly passed = new Map<string, string[]>()
  private hidden = 0

  constructor(private readonly job: Search) {
    this.start = job.start
    this.guard = pathGuard(job.root, job.rules)
  }

  shown(path: string): string {
    return shownPath(this.job.rules.start ?? this.job.root, path)
  }

  pass(why: string, path: string): void {
    const paths = this.passed.get(why) ?? []
    this.passed.set(why, paths)
    paths.push(path)
  }

  /** The wanted files, in order of name. It enters a skipped folder only if `pattern` spells its name. */
  *files(
    wanted: (file: string) => boolean,
    pattern: string,
    depth = Number.POSITIVE_INFINITY,
    folder = this.start,
  ): Generator<{ path: string; real: string }> {
    for (const entry of this.entriesOf(folder)) {
      const path = join(folder, entry.name)
      const leadsTo = entry.isSymbolicLink() ? statOf(path) : entry
      if (leadsTo?.isDirectory() ? depth <= 1 : !wanted(path)) continue
      const verdict = this.guard(path, 'read')
      if (!verdict.allowed) this.hidden++
      else if (leadsTo?.isFile()) yield { path, real: verdict.path }
      else if (!leadsTo?.isDirectory()) this.pass('as binary, huge or unreadable', path)
      else if (entry.isSymbolicLink() && !this.standsFor(path, verdict.path))
        this.pass('as links to folders, which a path can name', path)
      else if (!SKIPPED.has(entry.name) || (pattern.includes(entry.name) && !pattern.includes('!')))
        yield* this.files(wanted, pattern, depth - 1, path)
      else if (path !== join(this.job.root, '.git')) this.pass('unless a path names them', path)
    }
  }

  /** Whether a link in a worktree is only the stand-in for the project's folder of that very name. */
  private standsFor(link: string, real: string): boolean {
    return this.job.rules.dependencies?.some(({ at, from }) => relative(at, link) === relative(from, real)) ?? false
  }

  /** Even the name of a hidden file may be a secret, so those are only counted. */
  *passedOver(): Generator<string> {
    for (const [why, paths] of this.passed) {
      const names = paths.slice(0, MAX_NAMED).map((path) => clip(this.shown(path), 200))
      const more = paths.length > MAX_NAMED ? `, and ${paths.length - MAX_NAMED} more` : ''
      yield `(Not searched, ${why}: ${names.join(', ')}${more}.)`
    }
    if (this.hidden > 0) yield `(Not searched, as closed to you by the policy: ${count(this.hidden, 'path')}.)`
  }

  private entriesOf(folder: string): Dirent[] {
    try {
      return readdirSync(folder, { withFileTypes: true }).sort((left, right) => (left.name < right.name ? -1 : 1))
    } catch {
      this.pass('as binary, huge or unreadable', folder)
      return []
    }
  }
}
