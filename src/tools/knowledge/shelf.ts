// Reads instruction files and skills. Their text goes to a model with no tool use in between, so a link or an `@import`
// would be a way round the path rules: here each file meets those rules, and one that cannot be used only draws a notice.

import { join, parse } from 'node:path'
import { sha256Of } from '../../common/digest.js'
import type { Field } from '../../common/front-matter.js'
import { leadsToFolder, namesIn } from '../../common/peek.js'
import { isInside } from '../../common/programs.js'
import { messageOf, printableLine } from '../../common/text.js'
import { type PathGuard, pathGuard } from '../../policy/path-guard.js'
import type { Rule } from '../../policy/rules.js'
import { linesOf, readBytes } from '../disk.js'
import { shownPath } from '../files.js'

const MAX_FILE_BYTES = 256 * 1024
const MAX_FILES = 2000
const MAX_NOTICES = 20
const MAX_NESTING = 8

export interface ShelfPage {
  /** Its real path. */
  path: string
  sha256: string
  /** Less its front matter. */
  text: string
  fields: Field[]
}

/** The real path of the project or plugin that a file must lie in. The operator's own files have none. */
export type Bounds = string | undefined

export class Shelf {
  /** For the operator. It only grows. */
  readonly notices: string[] = []
  private readonly guards = new Map<Bounds, PathGuard>()
  private readonly pages = new Map<string, Promise<ShelfPage>>()
  private readonly denial: PathGuard['denial']

  constructor(
    readonly cwd: string,
    deny: readonly Rule[],
  ) {
    const { byName, denial } = pathGuard(cwd, { deny })
    // Only the guard of the agents' own folder knows where a link such as its `.env` leads.
    this.denial = (path, access) => (isInside(cwd, path) ? byName : denial)(path, access)
  }

  /** Tells that agents do not get `path`. */
  passOver(path: string, why: string, from?: string): undefined {
    const named = (file: string): string => printableLine(shownPath(this.cwd, file), 300)
    const reason = why.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase()).replace(/\.$/, '')
    const notice = `Agents are not given ${named(path)}${from ? `, which ${named(from)} imports` : ''}: ${reason}.`
    if (this.notices.length < MAX_NOTICES && !this.notices.includes(notice)) this.notices.push(notice)
    else if (this.notices.length === MAX_NOTICES) this.notices.push('More instruction files or skills are passed over.')
  }

  /** The real path, if the rules let it be read. */
  admit(path: string, bounds: Bounds, from?: string): string | undefined {
    const guard = this.guards.get(bounds) ?? pathGuard(bounds ?? parse(this.cwd).root)
    this.guards.set(bounds, guard)
    const verdict = guard(path, 'read')
    if (!verdict.allowed) {
      const isPlugin = bounds !== undefined && !isInside(bounds, this.cwd)
      return this.passOver(path, isPlugin ? verdict.reason.replace('the project', 'its plugin') : verdict.reason, from)
    }
    const denial = this.denial(path, 'read') ?? this.denial(verdict.path, 'read')
    return denial ? this.passOver(path, denial.reason, from) : verdict.path
  }

  /** A file is read once, so all of a run's agents get the same text, whatever one of them writes. */
  async open(path: string, bounds: Bounds, from?: string): Promise<ShelfPage | undefined> {
    const real = this.admit(path, bounds, from)
    if (real === undefined) return undefined
    if (!this.pages.has(real) && this.pages.size >= MAX_FILES)
      return this.passOver(path, 'a run reads at most 2,000 such files', from)
    if (!this.pages.has(real)) this.pages.set(real, readPage(real))
    return this.pages
      .get(real)
      ?.catch((error) =>
        this.passOver(path, error.code === 'ENOENT' ? 'there is no such file' : messageOf(error), from),
      )
  }

  /** The Markdown files below a folder, in the order of their names. */
  markdownIn(folder: string, bounds: Bounds, seen = new Set<string>(), depth = 0): string[] {
    const real = this.admit(folder, bounds)
    if (real === undefined || seen.has(real)) return []
    if (depth > MAX_NESTING || seen.size >= MAX_FILES)
      return this.passOver(folder, 'it lies among too many folders') ?? []
    seen.add(real)
    return namesIn(real).flatMap((name) => {
      const path = join(folder, name)
      if (name.startsWith('.') || name === 'node_modules') return []
      return leadsToFolder(path) ? this.markdownIn(path, bounds, seen, depth + 1) : /\.md$/i.test(name) ? path : []
    })
  }
}

async function readPage(path: string): Promise<ShelfPage> {
  const bytes = readBytes(path, MAX_FILE_BYTES)
  const page = { path, sha256: sha256Of(bytes) }
  const text = linesOf(bytes).join('\n').replaceAll('\r', '\n').trim()
  if (!text.startsWith('---') || !/\.md$/i.test(path)) return { ...page, text, fields: [] }
  const { readFrontMatter } = await import('../../common/front-matter.js')
  const { fields = [], body = text } = readFrontMatter(text) ?? {}
  // Two rules around a heading are no front matter.
  return { ...page, text: fields.length > 0 ? body : text, fields }
}

/** A field of the front matter, by its name in lower case with no hyphens. */
export function fieldOf({ fields }: ShelfPage, name: string): Field | undefined {
  return fields.find(({ key }) => key.toLowerCase().replace(/[^a-z]/g, '') === name)
}
