// Sorts what a command left in git's folder. Nearly any file there can make git run a program or read another folder,
// so this is an allow-list: objects, refs, their logs, the index, and the state of a merge, rebase or cherry-pick.
import { basename, dirname, join, relative } from 'node:path'
import { entriesOf, holds, isFolder, lstatOf, textOf } from '../../common/files.js'
import { COMMIT_ID } from '../../git/git.js'
import type { Repository } from '../../git/repository.js'
import type { Refusal } from '../../policy/rules.js'
import type { Change } from '../changes.js'
import type { WallRules } from '../rules.js'
import { isRefName, parsePacked, type RefReader, refFile, refReader, targetOf } from './refs.js'

export interface GitChanges {
  /** Loose objects and packs. */
  objects: Change[]
  /** Git LFS's. */
  largeFiles: Change[]
  /** By name, HEAD among them. A side is absent where there is no such ref. */
  refs: Map<string, { before?: string; after?: string }>
  /** Each ref's log as the command left it. */
  logs: Map<string, string>
  /** The command's index, or `null` if it removed it. */
  index?: string | null
  /** Files of an operation in progress, by path. Absent content removes one. */
  state: Map<string, string | undefined>
  /** The refs as the command left them. */
  after: RefReader
  /** Left out, while the rest may land. */
  dropped: [path: string, Refusal][]
  /** With any of these, none of it may land. */
  fatal: [path: string, Refusal][]
}

const STATE =
  /^((ORIG|MERGE|FETCH|REBASE|REVERT|CHERRY_PICK)_HEAD|(MERGE|SQUASH)_MSG|MERGE_(MODE|AUTOSTASH)|AUTO_MERGE|(COMMIT|TAG|NOTES)_EDITMSG|BISECT_(LOG|START|TERMS|NAMES|EXPECTED_REV|ANCESTORS_OK|HEAD|FIRST_PARENT)|(rebase-merge|sequencer)\/[\w.-]+)$/
/** Git makes these again when it needs them. */
const DISPOSABLE =
  /\.lock$|^(gc\.(pid|log)|info\/refs|MERGE_RR|BISECT_RUN|packed-refs(\.new)?|index\.stash\.\d+|sharedindex\.\w+|(modules|worktrees)\/.+\/index)$|^(rr-cache|lfs\/(tmp|cache))\//
const OBJECT = /^objects\/([0-9a-f]{2}\/[0-9a-f]{38,62}|pack\/pack-[0-9a-f]+\.(pack|idx))$/
const LARGE_FILE = /^lfs\/objects\/([0-9a-f]{2})\/([0-9a-f]{2})\/\1\2[0-9a-f]{60}$/
const MAX_TEXT_BYTES = 32 << 20

const STRATEGY = /^(ort|recursive|resolve|octopus|ours|subtree)$/
const STEP =
  /^(\s*(#.*)?|noop|break|b|(pick|p|reword|r|edit|e|squash|s|drop|d|revert|(fixup|f)( -[cC])?) [0-9a-f]{4,64}( .*)?|(label|l|reset|t) (\[new root\]|[^\s~^:@]+)( #.*)?|(merge|m)( -[cC] [0-9a-f]{4,64})?( [^\s~^:@#]+)+( #.*)?|(update-ref|u) refs\/heads\/\S+)$/
const OPTION = /^(\[options\]|\s*[\w-]+ = [\w=-]*|)$/

/** Why the user's `git rebase --continue` must not meet this file. */
function stateFault(name: string, text: string): string | undefined {
  const lines = text.split('\n')
  const strategies =
    name === 'strategy'
      ? [text.trim()]
      : name === 'opts'
        ? [...text.matchAll(/strategy = (.*)/gi)].map(([, one]) => one)
        : []
  if (/^(git-rebase-)?todo$/.test(name) && !lines.every((line) => STEP.test(line)))
    return "it holds a step, such as exec, that the user's git would run"
  if (
    name === 'cmd' ||
    strategies.some((one) => !STRATEGY.test(one ?? '')) ||
    (name === 'opts' && !lines.every((line) => OPTION.test(line)))
  )
    return "it names a program that the user's git would run"
  const refs = /^(head-name|update-refs)$/.test(name)
    ? lines.filter((line) => !/^([0-9a-f]*|detached HEAD)$/.test(line))
    : []
  return refs.every((ref) => ref.startsWith('refs/heads/') && isRefName(ref))
    ? undefined
    : 'it names a ref that is no branch'
}

function filesBelow(path: string): string[] {
  return isFolder(path)
    ? entriesOf(path).flatMap(({ name }) => filesBelow(join(path, name)))
    : lstatOf(path)
      ? [path]
      : []
}

const hasLink = (top: string, path: string): boolean =>
  path !== top && (lstatOf(path)?.isSymbolicLink() === true || hasLink(top, dirname(path)))

/** `seen` gives the text that the command saw in place of a real file. */
export function sortGitChanges(
  repository: Repository,
  all: Change[],
  rules: WallRules,
  seen: (path: string) => string | undefined,
): GitChanges {
  const { gitDir, commonDir } = repository
  const objects = join(commonDir, 'objects')
  const files = new Map<string, Change>()
  for (const change of all) {
    // Whatever takes a folder's place removes all that was in it, and a folder removes the file that it replaces.
    const removes = !holds(objects, change.path) && !(change.kind === 'folder' && isFolder(change.path))
    for (const path of removes ? filesBelow(change.path) : []) files.set(path, { path, kind: 'gone', from: '' })
    if (change.kind !== 'folder' && change.kind !== 'gone') files.set(change.path, change)
  }
  const read = (path: string): string | undefined => textOf(files.get(path)?.from ?? path, 'latin1')
  const after = refReader(repository, (path) => textOf(files.get(path)?.from ?? path))
  const sorted: GitChanges = {
    objects: [],
    largeFiles: [],
    refs: new Map(),
    logs: new Map(),
    state: new Map(),
    after,
    dropped: [],
    fatal: [],
  }
  const names = new Set<string>()
  const packed = join(commonDir, 'packed-refs')

  for (const change of files.values()) {
    const { path, kind } = change
    const own = relative(gitDir, path)
    const name = holds(gitDir, path) ? own : relative(commonDir, path)
    const ref = name.replace(/^logs\//, '')
    const isRef =
      (ref === 'HEAD' || (isRefName(ref) && !ref.startsWith('refs/replace/'))) &&
      refFile(repository, ref, ref === name ? '' : 'logs') === path
    const isText = isRef || STATE.test(own) || path === packed
    const refuse = (list: 'dropped' | 'fatal', reason?: string): number =>
      sorted[list].push([
        path,
        reason ? { reason } : (rules.refusal(join(commonDir, 'hooks')) ?? { reason: "it is part of git's own folder" }),
      ])

    if (
      (isText || own === 'index') &&
      kind !== 'gone' &&
      (kind !== 'file' || (isText && (change.stats?.size ?? 0) > MAX_TEXT_BYTES))
    )
      refuse('fatal', 'it is not a file that git would write')
    else if ((isText || LARGE_FILE.test(name)) && hasLink(commonDir, path)) refuse('fatal', 'a link is in its way')
    else if (holds(objects, path)) {
      if (kind === 'file' && OBJECT.test(name)) sorted.objects.push(change)
      else if (/alternates$/.test(name) && read(path) !== seen(path)) refuse('dropped')
    } else if (kind === 'file' && LARGE_FILE.test(name)) sorted.largeFiles.push(change)
    else if (own === 'index') sorted.index = kind === 'file' ? change.from : null
    else if (isRef && ref === name) names.add(ref)
    else if (isRef) sorted.logs.set(ref, read(path) ?? '')
    else if (STATE.test(own)) {
      const fault = kind === 'file' ? stateFault(basename(own), read(path) ?? '') : undefined
      if (fault) refuse('fatal', fault)
      sorted.state.set(path, read(path))
    } else if (own.startsWith('rebase-apply/')) {
      if (kind === 'gone') sorted.state.set(path, undefined)
      else refuse('fatal', '`git am` and `git rebase --apply` must end within one command')
    } else if (name.startsWith('reftable/')) refuse('fatal', 'refs in the reftable format cannot be written back')
    else if (!DISPOSABLE.test(name) && (kind !== 'file' || read(path) !== (seen(path) ?? textOf(path, 'latin1'))))
      refuse('dropped')
  }

  if (files.has(packed)) {
    for (const text of [textOf(packed), textOf(files.get(packed)?.from ?? '')])
      for (const name of parsePacked(text).keys()) names.add(name)
  }
  const before = refReader(repository)
  for (const name of names) {
    const [old, value] = [before(name), after(name)]
    if (old === value) continue
    const target = targetOf(value)
    const isValid =
      value === undefined
        ? name !== 'HEAD'
        : target === undefined
          ? COMMIT_ID.test(value)
          : isRefName(target) &&
            (name === 'HEAD' ? target.startsWith('refs/heads/') : /^refs\/remotes\/.+\/HEAD$/.test(name))
    if (
      isValid &&
      !hasLink(commonDir, refFile(repository, isRefName(name) ? name : 'HEAD')) &&
      (name === 'HEAD' || (isRefName(name) && !name.startsWith('refs/replace/')))
    )
      sorted.refs.set(name, { before: old, after: value })
    else
      sorted.fatal.push([
        refFile(repository, isRefName(name) || name === 'HEAD' ? name : 'packed-refs'),
        { reason: 'it is not a ref that a command may leave' },
      ])
  }
  return sorted
}
