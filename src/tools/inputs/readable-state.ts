// A digest of all that a confined command can read and that is not the machine's: every file of the repository, ignored
// ones too, git's refs and index, and the agent's other folders. Nobody knows which of them a command did read, so it
// guards against a stale result by covering them all.
import { createHash, type Hash } from 'node:crypto'
import {
  type BigIntStats,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
} from 'node:fs'
import { join, resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { gitFolders } from '../../common/repository.js'
import { findGit } from '../../git/git.js'
import { projectRoot, realPath, stateFolders } from '../../policy/folders.js'
import type { Agent } from '../tool.js'

const MAX_FILES = 300_000
const MAX_BYTES = 4n << 30n
/** Within this of its last change, a file can change again and keep its times. */
const SETTLED_MS = 2500
const BREATH_MS = 20

/** Of git's folder, what differs between two clones in one state. Git itself is asked for the refs and the index. */
const OF_THE_CLONE = /^(objects|logs|lfs|worktrees|FETCH_HEAD|ORIG_HEAD|COMMIT_EDITMSG|branches|gc\..*)$/
const ASKED_OF_GIT = /^(refs|reftable|packed-refs|index|sharedindex\..*)$/

interface ReadableState {
  /** Equal for equal content, in any checkout. */
  digest: string
  /** Changes with every write, even one that is undone. */
  stamp: string
}

/** By run: each file's digest, with the stamp that it had. The kernel sets `ctime`, so no edit can keep it. */
const known = new WeakMap<object, Map<string, { stamp: string; digest: string }>>()

/** `undefined` when there is too much, or when it cannot be read. */
export async function readableState({ root, pathRules, state, context }: Agent): Promise<ReadableState | undefined> {
  if (!known.has(state)) known.set(state, new Map())
  const hidden = [...stateFolders(), ...(pathRules.protectedFolders ?? [])].map((folder) => realPath(resolve(folder)))
  const survey = new Survey(known.get(state) as Survey['files'], new Set(hidden), context.signal)
  const top = projectRoot(root)
  try {
    await survey.folder(top, '', (name) => name === '.git')
    await survey.git(top)
    const others = [...(pathRules.added ?? []), ...(pathRules.otherFolders ?? []), ...(pathRules.readableFolders ?? [])]
    for (const [at, folder] of [...new Set([state.scratch(), ...others])].entries())
      await survey.folder(folder, `\t${at}/`)
    return { digest: survey.content.digest('base64url').slice(0, 22), stamp: survey.stamps.digest('base64url') }
  } catch {
    return undefined
  }
}

class Survey {
  readonly content: Hash = createHash('sha256')
  readonly stamps: Hash = createHash('sha256')
  private readonly buffer = Buffer.allocUnsafe(1 << 20)
  private count = 0
  private bytes = 0n
  private breathed = performance.now()

  constructor(
    readonly files: Map<string, { stamp: string; digest: string }>,
    private readonly hidden: ReadonlySet<string>,
    private readonly signal: AbortSignal,
  ) {}

  async folder(path: string, shown: string, skips?: (name: string) => boolean, content = this.content): Promise<void> {
    // A file that came and went shows only in its folder's times.
    this.stamps.update(stampOf(lstatSync(path, { bigint: true })))
    for (const name of readdirSync(path).sort()) {
      const inner = join(path, name)
      if (!skips?.(name) && !this.hidden.has(inner)) await this.entry(inner, shown + name, content)
    }
  }

  async git(top: string): Promise<void> {
    const folders = gitFolders(top)
    if (!folders) return
    const asked = createHash('sha256')
    for (const [at, folder] of [...new Set([folders.common, folders.own])].entries()) {
      for (const name of readdirSync(folder).sort()) {
        if (!OF_THE_CLONE.test(name) && !name.endsWith('.lock'))
          await this.entry(join(folder, name), `.git${at}/${name}`, ASKED_OF_GIT.test(name) ? asked : this.content)
      }
    }
    const key = `\0${top}`
    const stamp = asked.digest('base64url')
    if (this.files.get(key)?.stamp !== stamp) this.files.set(key, { stamp, digest: await refsAndIndex(top) })
    this.content.update(this.files.get(key)?.digest as string)
    const stashes = join(folders.common, 'logs', 'refs', 'stash')
    if (lstatSync(stashes, { throwIfNoEntry: false })) await this.entry(stashes, '.git/stashes', this.content)
  }

  private async entry(path: string, shown: string, content: Hash): Promise<void> {
    if (++this.count > MAX_FILES) throw new Error('There are too many files.')
    await this.breathe()
    const stats = lstatSync(path, { bigint: true })
    if (stats.isDirectory()) {
      content.update(`${shown}/\0`)
      return this.folder(path, `${shown}/`, undefined, content)
    }
    const stamp = stampOf(stats)
    this.stamps.update(stamp)
    const what = stats.isSymbolicLink()
      ? `link ${readlinkSync(path)}`
      : stats.isFile()
        ? `${stats.mode & 0o500n} ${await this.digestOf(path, stats, stamp)}`
        : 'special'
    content.update(`${shown}\0${what}\0`)
  }

  private async digestOf(path: string, { size, ctimeMs }: BigIntStats, stamp: string): Promise<string> {
    this.bytes += size
    if (this.bytes > MAX_BYTES) throw new Error('There are too many bytes.')
    const earlier = this.files.get(path)
    if (earlier?.stamp === stamp) return earlier.digest
    const isSettled = Date.now() - Number(ctimeMs) > SETTLED_MS
    const hash = createHash('sha256')
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
    try {
      for (let read = readSync(descriptor, this.buffer); read > 0; read = readSync(descriptor, this.buffer)) {
        hash.update(this.buffer.subarray(0, read))
        await this.breathe()
      }
    } finally {
      closeSync(descriptor)
    }
    const digest = hash.digest('base64url')
    if (isSettled) this.files.set(path, { stamp, digest })
    return digest
  }

  private async breathe(): Promise<void> {
    if (performance.now() - this.breathed < BREATH_MS) return
    await setImmediate(undefined, { signal: this.signal })
    this.breathed = performance.now()
  }
}

const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string => `${ino} ${size} ${mtimeNs} ${ctimeNs}\0`

async function refsAndIndex(top: string): Promise<string> {
  const git = await findGit(top, top, { GIT_OPTIONAL_LOCKS: '0' })
  const answers = await Promise.all([
    git(['for-each-ref', '--format=%(objectname) %(refname) %(symref)']),
    git(['ls-files', '-z', '--stage', '-v']),
  ])
  return answers
    .reduce((hash, { output }) => hash.update(output).update('\0'), createHash('sha256'))
    .digest('base64url')
}
