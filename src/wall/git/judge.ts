// A guarded file can be planted through a commit or the index, and then appears at the user's next checkout. So what
// they change is judged by the path rules too. The user's own version of such a file may be committed or stashed.
import { basename, join, relative } from 'node:path'
import { holds, lstatOf } from '../../common/files.js'
import type { Git } from '../../git/git.js'
import { type GitPath, LINK, readablePath, splitFields } from '../../git/paths.js'
import { fold } from '../../policy/path-patterns.js'
import type { Refusal } from '../../policy/rules.js'
import type { WallRules } from '../rules.js'
import { blobId, OUTSIDE_ITS_FOLDER } from '../work-files.js'
import { type IndexEntries, stagesOf } from './index-file.js'
import { linesAsBytes, lookUp } from './objects.js'
import { treeEntries } from './view.js'

/** What a path becomes. The mode of a deleted one is all zeros. */
export interface Version {
  /** Absolute. */
  path: string
  mode: string
  id: string
}

export const DELETED = '000000'

/** Reads `diff-tree --raw -z`. A merge has one colon, mode and id for each parent. */
function versionsIn(root: string, output: Buffer): Version[] {
  const fields = splitFields(output)
  const versions: Version[] = []
  for (let at = 0; at < fields.length; at++) {
    const [, colons = '', rest = ''] = /^(:+)(.*)$/.exec(fields[at] as string) ?? []
    if (colons === '') continue
    const words = rest.split(' ')
    const path = join(root, readablePath(fields[++at] as GitPath))
    versions.push({ path, mode: words[colons.length] ?? '', id: words[2 * colons.length + 1] ?? '' })
  }
  return versions
}

const DIFF = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--no-commit-id', '--ignore-submodules=none']

export class Judge {
  constructor(
    private readonly git: Git,
    private readonly root: string,
    private readonly rules: WallRules,
    /** The repository as the command found it. */
    private readonly start: { head?: string; index(): Promise<IndexEntries> },
  ) {}

  private async refusal({ path, mode, id }: Version): Promise<Refusal | undefined> {
    if (fold(basename(path)) === 'head') return { reason: 'git would take it for part of a repository' }
    const refusal = this.rules.refusal(path) ?? (mode === LINK ? this.rules.linkRefusal(path) : undefined)
    if (refusal || mode !== LINK) return refusal
    return this.rules.targetRefusal(path, String((await this.git(['cat-file', 'blob', id])).output))
  }

  /**
   * Those that are guarded or lie outside `within`, and are not what the user already has in HEAD, the index or the
   * file itself.
   */
  async foreign(versions: Version[], within = [this.root]): Promise<[Version, Refusal][]> {
    const guarded: [Version, Refusal][] = []
    for (const version of versions) {
      const isWithin = within.some((top) => holds(top, version.path))
      const refusal = (await this.refusal(version)) ?? (isWithin ? undefined : OUTSIDE_ITS_FOLDER)
      if (refusal) guarded.push([version, refusal])
    }
    if (guarded.length === 0) return []
    const { head } = this.start
    const paths = guarded.map(([{ path }]) => path)
    const committed = new Map(
      (head ? await treeEntries(this.git, this.root, head, paths) : []).map((entry) => [entry.path, entry]),
    )
    const index = await this.start.index()
    const foreign: [Version, Refusal][] = []
    for (const pair of guarded) {
      const { path, mode, id } = pair[0]
      const staged = stagesOf(index.get(Buffer.from(relative(this.root, path)).toString('latin1')))
      const known = [committed.get(path), ...staged]
      const file = lstatOf(path)
      const isOwn =
        mode === DELETED
          ? !committed.has(path) || staged.length === 0 || !file
          : known.some((entry) => entry?.id === id && entry.mode === mode) ||
            (!this.rules.hides(path) &&
              file?.isSymbolicLink() === (mode === LINK) &&
              (await blobId(path, id.length)) === id)
      if (!isOwn) foreign.push(pair)
    }
    return foreign
  }

  /** What moving a ref from one commit to another would bring. */
  async move(from: string, to: string, within?: string[]): Promise<[Version, Refusal][]> {
    return this.foreign(versionsIn(this.root, (await this.git([...DIFF, from, to])).output), within)
  }

  private async changesBy(revisions: string[], more: string[], paths: string[] = []): Promise<Version[]> {
    const env = { GIT_LITERAL_PATHSPECS: '1' }
    const { output } = await this.git(['rev-list', '--stdin', ...more, '--', ...paths], {
      env,
      input: linesAsBytes(revisions),
    })
    if (output.length === 0) return []
    const diff = await this.git([...DIFF, '-c', '--root', '--stdin', '--', ...paths], { env, input: output })
    return versionsIn(this.root, diff.output)
  }

  /** What the commits that no ref has yet would bring. A rebase may replay a change that the history already holds. */
  async commits(tips: string[]): Promise<[Version, Refusal][]> {
    if (tips.length === 0) return []
    const foreign = await this.foreign(await this.changesBy(tips, ['--not', '--all']))
    const paths = [...new Set(foreign.map(([{ path }]) => relative(this.root, path)))]
    if (paths.length === 0 || paths.length > 100) return foreign
    const key = ({ path, mode, id }: Version): string => `${mode} ${id} ${path}`
    const history = new Set((await this.changesBy([], ['--all', '--full-history'], paths)).map(key))
    return foreign.filter(([version]) => !history.has(key(version)))
  }

  /** The commit that each name leads to, through tags. */
  async peel(names: string[]): Promise<Map<string, string>> {
    const found = await lookUp(
      this.git,
      names.map((name) => `${name}^{commit}`),
    )
    return new Map([...found].map(([name, { id }]) => [name.slice(0, -'^{commit}'.length), id]))
  }
}
