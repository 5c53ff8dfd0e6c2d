// Lands what a command did with git, whole or not at all. The command worked on the repository as it was when it began,
// so if the user or another agent has moved it since, landing would undo their work.
import { appendFileSync, closeSync, fstatSync, mkdirSync, openSync, renameSync, rmdirSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { entriesOf, isFolder, lstatOf, stampOf, textOf } from '../../common/files.js'
import type { Git } from '../../git/git.js'
import { type GitPath, readablePath, SUBMODULE } from '../../git/paths.js'
import type { Repository } from '../../git/repository.js'
import type { Refusal } from '../../policy/rules.js'
import type { WallRules } from '../rules.js'
import type { Staging } from '../staging.js'
import type { GitChanges } from './changes.js'
import {
  changedPaths,
  copyIndex,
  type IndexEntries,
  indexInfo,
  plainGit,
  readIndex,
  refreshIndex,
  stagesOf,
  updateIndex,
} from './index-file.js'
import { DELETED, Judge, type Version } from './judge.js'
import { Locks } from './locks.js'
import { importLargeFiles, importObjects, lookUp } from './objects.js'
import { isRefName, refFile, refReader, resolveRef, targetOf } from './refs.js'
import { realGit } from './view.js'

/** The repository just before a command. */
export interface Start {
  head?: string
  commit?: string
  packed: string
  /** Git replaces its index by renaming, so this stays the old one. */
  index?: number
}

export function noteStart(repository: Repository): Start {
  const refs = refReader(repository)
  const index = join(repository.gitDir, 'index')
  return {
    head: refs('HEAD'),
    commit: resolveRef(refs, 'HEAD'),
    packed: stampOf(join(repository.commonDir, 'packed-refs')),
    index: lstatOf(index)?.isFile() ? openSync(index, 'r') : undefined,
  }
}

export const forgetStart = ({ index }: Start): void => (index === undefined ? undefined : closeSync(index))

const STASH = 'refs/stash'
const LOG_LINE = /^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^<>\0]*<[^<>\0]*> \d+ [+-]\d{4}(\t[^\0]*)?$/
/** Nothing goes on from these, so they never clash. */
const RECORDS = /^(ORIG_HEAD|FETCH_HEAD|\w+_EDITMSG|AUTO_MERGE)$/
/** The files that name the commits with which an operation goes on, or to which it returns. */
const LEADS_ON =
  /^(\w+_HEAD|MERGE_AUTOSTASH|BISECT_START|autostash|orig-head|head|onto|squash-onto|amend|update-refs|(git-rebase-)?todo)$/

const logLines = (text = ''): string[] => text.split('\n').filter((line) => LOG_LINE.test(line))
const idsOf = (line: string): string[] => line.split(' ', 2)

export interface GitVerdict {
  /** Why none of it may land. */
  refused: [path: string, Refusal][]
  /** Whether the work files still make sense then: they do after a commit, and not after a checkout or a stash. */
  filesStand: boolean
}

export class GitLanding {
  private git!: Git
  private zero = ''
  private startEntries?: Promise<IndexEntries>
  private oldEntries: IndexEntries = new Map()
  private staged: GitPath[] = []
  /** The lines to add to each ref's log. The stash's log is its list, and is replaced. */
  private readonly logs = new Map<string, string[]>()
  private readonly locks: Locks
  private readonly newIndex: string

  constructor(
    readonly repository: Repository,
    private readonly changes: GitChanges,
    private readonly start: Start,
    private readonly spare: string,
    private readonly staging: Staging,
  ) {
    this.locks = new Locks(staging)
    this.newIndex = join(spare, 'new-index')
  }

  private logFile = (name: string): string => refFile(this.repository, name, 'logs')
  private realLog = (name: string): string[] => logLines(textOf(this.logFile(name), 'latin1'))

  private startIndex(): Promise<IndexEntries> {
    if (!this.startEntries && this.start.index !== undefined) copyIndex(`/dev/fd/${this.start.index}`, this.newIndex)
    this.startEntries ??= readIndex(this.git, this.newIndex)
    return this.startEntries
  }

  private get isStashChanged(): boolean {
    return this.changes.refs.has(STASH) || this.logs.has(STASH)
  }

  /** Whether there is more to land than objects. */
  get movesAnything(): boolean {
    return this.changes.refs.size + this.staged.length + this.changes.state.size + this.logs.size > 0
  }

  /** Imports the objects, which nothing refers to yet, and judges the rest. `writable` are the agent's folders. */
  async judge(rules: WallRules, writable: string[]): Promise<GitVerdict> {
    const { repository, changes } = this
    const { git, zero } = await plainGit(repository, join(this.spare, 'git'))
    Object.assign(this, { git, zero })
    const [entries] = await Promise.all([
      changes.index === undefined ? undefined : readIndex(git, changes.index ?? join(this.spare, 'none')),
      changes.index === undefined ? undefined : this.startIndex(),
      importObjects(git, repository, changes.objects, this.spare, this.staging),
    ])
    await importLargeFiles(changes.largeFiles, this.staging)
    const judge = new Judge(await realGit(repository), repository.root, rules, {
      head: this.start.commit,
      index: () => this.startIndex(),
    })
    if (entries) {
      this.oldEntries = await this.startIndex()
      this.staged = changedPaths(this.oldEntries, entries)
    }
    const versions = (path: GitPath): Version[] => {
      const stages = stagesOf(entries?.get(path))
      return (stages.length > 0 ? stages : [{ mode: DELETED, id: zero }]).map((stage) => ({
        ...stage,
        path: join(repository.root, readablePath(path)),
      }))
    }
    const stagedVersions = this.staged.flatMap(versions)
    await this.requireObjects(stagedVersions)
    const verdict = await this.judgeRefs(judge, writable)
    if (verdict.refused.length === 0) await this.dropTaintedRecords(judge)
    if (verdict.refused.length > 0 || !entries) return verdict

    const foreign = await judge.foreign(stagedVersions, writable)
    changes.dropped.push(...foreign.map(([{ path }, refusal]): [string, Refusal] => [path, refusal]))
    const left = new Set(foreign.map(([{ path }]) => path))
    this.staged = this.staged.filter((path) => !left.has(join(repository.root, readablePath(path))))
    if (this.staged.length > 0) await updateIndex(git, this.newIndex, this.staged, entries, zero)
    return verdict
  }

  /** Throws unless all that the refs and the index name is there. Log lines that name something else are left out. */
  private async requireObjects(staged: Version[]): Promise<void> {
    const { refs, logs } = this.changes
    for (const [name, text] of logs) {
      const [old, lines] = [this.realLog(name), logLines(text)]
      const known = new Set(old)
      const added = lines.filter((line) => !known.has(line))
      if (name === STASH ? lines.join() !== old.join() : added.length > 0)
        this.logs.set(name, name === STASH ? lines : added)
    }
    const wanted = [
      ...staged.filter(({ mode }) => mode !== DELETED && mode !== SUBMODULE).map(({ id }) => [id, /^blob$/] as const),
      ...[...refs].flatMap(([name, { after }]) =>
        after === undefined || targetOf(after)
          ? []
          : [[after, name.startsWith('refs/tags/') ? /^(commit|tag)$/ : /^commit$/] as const],
      ),
    ]
    const found = await lookUp(this.git, [
      ...wanted.map(([id]) => id),
      ...[...this.logs.values()].flat().flatMap(idsOf),
    ])
    const missing = wanted.find(([id, type]) => id.length !== this.zero.length || !type.test(found.get(id)?.type ?? ''))
    if (missing) throw new Error(`the object ${missing[0]} is missing, or is of the wrong kind`)
    const isSound = (line: string): boolean =>
      idsOf(line).every((id) => id === this.zero || found.get(id)?.type === 'commit')
    for (const [name, lines] of this.logs) this.logs.set(name, lines.filter(isSound))
    const clash = [...refs].find(([name, { after }]) => after !== undefined && this.isBelowRef(name))
    if (clash) throw new Error(`${clash[0]} lies below another ref`)
  }

  private isBelowRef(name: string): boolean {
    const parent = dirname(name)
    return isRefName(parent) && (this.changes.after(parent) !== undefined || this.isBelowRef(parent))
  }

  private async judgeRefs(judge: Judge, writable: string[]): Promise<GitVerdict> {
    const { refs, state, after } = this.changes
    const before = refReader(this.repository)
    const moves = [...new Set([...refs.keys(), 'HEAD'])].map((name) => ({
      name,
      from: name === 'HEAD' ? this.start.commit : resolveRef(before, name),
      // A branch that the command left alone may have been moved by the user since.
      to: name === 'HEAD' && !refs.has(name) ? undefined : resolveRef(after, name),
    }))
    const oldStashes = new Set(this.realLog(STASH).map((line) => idsOf(line)[1]))
    const named = [...state]
      .filter(([path]) => LEADS_ON.test(basename(path)) && !RECORDS.test(basename(path)))
      .flatMap(([, text]) => text?.replace(/#.*/g, '').match(/\b[0-9a-f]{4,64}\b/gi) ?? [])
    const stashes = (this.logs.get(STASH) ?? []).map((line) => idsOf(line)[1] as string)
    const tips = [...moves.flatMap(({ to }) => to ?? []), ...stashes].filter((id) => !oldStashes.has(id))
    const commits = await judge.peel([...new Set([...tips, ...named])])
    if (tips.some((tip) => !commits.has(tip))) throw new Error('a ref leads to no commit')
    const made = await judge.commits([...commits.values()])
    const pairs = moves
      .filter(({ name, from, to }) => name !== STASH && from && to && from !== to)
      .map(({ from, to }) => `${from} ${to}`)
    const brought: [Version, Refusal][] = []
    // Files outside the agent's folder are not written, so a checkout that changed them would be left half done.
    const checkout = `${this.start.commit} ${resolveRef(after, 'HEAD')}`
    for (const pair of new Set(pairs)) {
      const [from, to] = pair.split(' ') as [string, string]
      brought.push(...(await judge.move(from, to, pair === checkout ? writable : undefined)))
    }
    const authored = new Set(made.map(([{ path }]) => path))
    return {
      refused: [...made, ...brought].map(([{ path }, refusal]) => [path, refusal]),
      filesStand: (made.length === 0 || !this.isStashChanged) && brought.every(([{ path }]) => authored.has(path)),
    }
  }

  /** People undo things with `ORIG_HEAD` and `HEAD@{1}`, so those must not lead to a commit that would be refused. */
  private async dropTaintedRecords(judge: Judge): Promise<void> {
    const { refs, state } = this.changes
    const records = [...state.keys()].filter((path) => /^(ORIG|FETCH)_HEAD$/.test(basename(path)))
    const logs = [...this.logs.keys()].filter((name) => name !== STASH)
    const texts = [...records.map((path) => state.get(path)), ...logs.flatMap((name) => this.logs.get(name))]
    const judged = new Set([
      this.zero,
      this.start.commit,
      ...[...refs.values()].flatMap(({ before, after }) => [before, after]),
    ])
    const ids = new Set(
      texts.flatMap((text) => text?.toLowerCase().match(/[0-9a-f]{40,64}/g) ?? []).filter((id) => !judged.has(id)),
    )
    if ((await judge.commits([...(await judge.peel([...ids])).values()])).length === 0) return
    for (const path of records) state.delete(path)
    for (const name of logs) this.logs.delete(name)
  }

  /** Takes git's locks. Says what has changed since the command began, if anything that it built on has. */
  async lock(since: number): Promise<string | undefined> {
    const { repository, changes, start } = this
    const [index, packed] = [join(repository.gitDir, 'index'), join(repository.commonDir, 'packed-refs')]
    const names = [...new Set([...changes.refs.keys(), ...(this.isStashChanged ? [STASH] : [])])]
    const branch = targetOf(start.head)
    const locked = ['HEAD', ...(branch && isRefName(branch) ? [branch] : []), ...names].map((name) =>
      refFile(repository, name),
    )
    const busy = await this.locks.take([index, ...locked, ...(names.length > 0 ? [packed] : [])])
    if (busy) throw new Error(`${busy} is in the way, so another git is at work or has crashed`)
    const now = refReader(repository)
    if (now('HEAD') !== start.head || resolveRef(now, 'HEAD') !== start.commit) return 'HEAD has moved'
    if (names.length > 0 && stampOf(packed) !== start.packed) return 'the refs have changed'
    const files = [
      ...names.map((name) => refFile(repository, name)),
      ...(this.isStashChanged ? [this.logFile(STASH)] : []),
      ...[...changes.state.keys()].filter((path) => !RECORDS.test(basename(path))),
    ]
    const moved = files.find((file) => !isFolder(file) && (lstatOf(file)?.ctimeMs ?? 0) > since)
    if (moved) return `${basename(moved)} has changed`
    if (lstatOf(index)?.ino === (start.index === undefined ? undefined : fstatSync(start.index).ino)) return undefined
    // An editor's `git status` rewrites the index with the same entries.
    const isSame = changedPaths(await this.startIndex(), await readIndex(this.git, index)).length === 0
    return isSame ? undefined : 'the index has changed'
  }

  unlock = (): void => this.locks.release()

  /** What a person needs to undo the landing, by file name. */
  undoing(): Record<string, string | Buffer> {
    const refs = [...this.changes.refs].flatMap(([name, { before }]) =>
      before === undefined ? [] : `${before} ${name}\n`,
    )
    const stashes = this.isStashChanged ? this.realLog(STASH).map((line) => `${idsOf(line)[1]} ${STASH}\n`) : []
    const overwritten = this.staged.filter((path) => this.oldEntries.has(path))
    return {
      refs: [...new Set([...refs, ...stashes])].join(''),
      index: indexInfo(overwritten, this.oldEntries, this.zero),
    }
  }

  /** The index goes first, so that a kill in between leaves a commit's changes staged. Returns the refs that moved. */
  async land(): Promise<string[]> {
    const { repository, changes, staging } = this
    if (this.staged.length > 0) {
      await refreshIndex(this.git, this.newIndex)
      const staged = staging.next()
      copyIndex(this.newIndex, staged)
      renameSync(staged, join(repository.gitDir, 'index'))
    }
    const deleted = [...changes.refs].filter(([, { after }]) => after === undefined).map(([name]) => name)
    const moved = [...changes.refs].filter(([, { after }]) => after !== undefined)
    const write = (path: string, text: string, encoding: BufferEncoding = 'latin1'): void => {
      clearWay(path)
      staging.write(path, Buffer.from(text, encoding))
    }
    const writeRefs = (refs: typeof moved): void => {
      for (const [name, { after }] of refs) write(refFile(repository, name), `${after}\n`, 'utf8')
    }
    // New names come before old ones go, so that no commit is ever without one, unless one is in the other's way.
    const mustWait = ([name]: [string, unknown]): boolean =>
      name === 'HEAD' || deleted.some((old) => name.startsWith(`${old}/`) || old.startsWith(`${name}/`))
    writeRefs(moved.filter((ref) => !mustWait(ref)))
    this.deleteRefs(deleted)
    writeRefs(moved.filter(mustWait))
    for (const [name, lines] of this.logs) {
      if (changes.after(name) === undefined) continue
      const text = lines.map((line) => `${line}\n`).join('')
      if (name === STASH) write(this.logFile(name), text)
      else {
        clearWay(this.logFile(name))
        appendFileSync(this.logFile(name), text, 'latin1')
      }
    }
    for (const [path, text] of changes.state) {
      if (text === undefined) rmSync(path, { force: true })
      else write(path, text)
    }
    // Git takes the mere folder for an operation in progress.
    for (const name of ['rebase-merge', 'rebase-apply', 'sequencer']) removeIfEmpty(join(repository.gitDir, name))
    return [...changes.refs.keys()].filter((name) => name !== 'HEAD')
  }

  private deleteRefs(names: string[]): void {
    const file = join(this.repository.commonDir, 'packed-refs')
    const text = names.length > 0 ? (textOf(file, 'latin1') ?? '') : ''
    const gone = new Set(names.map((name) => Buffer.from(name).toString('latin1')))
    const kept = text.replace(/^[0-9a-f]+ ([^ \n]+)\n(\^[0-9a-f]+\n)?/gm, (entry, name) =>
      gone.has(name) ? '' : entry,
    )
    if (kept !== text) this.staging.write(file, Buffer.from(kept, 'latin1'))
    for (const name of names) {
      for (const path of [refFile(this.repository, name), this.logFile(name)]) if (lstatOf(path)?.isFile()) rmSync(path)
      this.locks.release(refFile(this.repository, name))
    }
  }
}

function removeIfEmpty(folder: string): void {
  if (!isFolder(folder)) return
  for (const { name } of entriesOf(folder)) removeIfEmpty(join(folder, name))
  if (entriesOf(folder).length === 0) rmdirSync(folder)
}

/** A deleted branch leaves its folders behind, and a new one may take their name. */
function clearWay(path: string): void {
  removeIfEmpty(path)
  mkdirSync(dirname(path), { recursive: true })
}
