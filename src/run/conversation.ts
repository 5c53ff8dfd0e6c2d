// Guards against an agent's process or worktree outliving its call, and against its edits being lost. The process is
// ended first, so that nothing writes while the patch is taken, and the worktree goes only after that.

import { messageOf } from '../common/text.js'
import type { AgentRequest } from '../contract/backend.js'
import type { AgentFinished } from '../contract/events.js'
import type { Patch } from '../contract/outcome.js'
import { gitHead } from '../git/git.js'
import { realPath } from '../policy/folders.js'
import type { PathGuard } from '../policy/path-guard.js'
import type { Worktree } from '../worktree/worktree.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'

/** A model that only went on from a broken answer would give the script its second half. */
export const CARRY_ON =
  'The connection to the model broke off; nobody asked you to stop. Carry on from where you were, and give your final answer whole, even if you had begun it.'

const CLEAN_UP_MS = 15_000

/** An attempt gets one notice of it, and the calls of a fan-out do not all look. */
const uncommittedWork = new WeakMap<RunContext, 'looking' | 'none' | 'told'>()

/** What lasts over a call's schema retries and ends with a restart: the back end's process, and the worktree. */
export class Conversation {
  /** From a back end that makes its own worktrees, in base64. */
  remotePatch: string | undefined
  /** Once it has ended: why its patch lacks some of the agent's edits, if it does. */
  lostEdits: string | undefined
  private worktree: Worktree | undefined
  /** The commit that its worktree starts from, once that is settled. */
  private base: string | undefined
  /** The real path of the folder that the call names, once that is found. */
  private folder: string | undefined
  private readonly request: CallSpec['request']
  private looking: Promise<void> | undefined
  private readonly cleanUps: (() => void | Promise<void>)[] = []
  private over = false
  private tries = 0

  constructor(
    private readonly run: RunContext,
    private readonly spec: Pick<CallSpec, 'request' | 'cwd'>,
    private readonly id: string,
  ) {
    this.request = spec.request
  }

  /** A resume takes the id of the call's last conversation back out of this, and so names the same tries again. */
  nextTryId(): string {
    return `${this.id}-${++this.tries}`
  }

  get cwd(): string {
    return this.worktree?.cwd ?? this.request.cwd
  }

  /** Where its tries run. */
  get place(): Pick<AgentRequest, 'cwd' | 'root' | 'head'> {
    const { cwd, folder } = this
    return { cwd, head: this.base ?? this.request.head, ...(folder && { cwd: folder, root: cwd }) }
  }

  get needsFolder(): boolean {
    return this.spec.cwd !== undefined && this.folder === undefined
  }

  /** Gives the reason when no agent can start there. It is looked for only now: an earlier agent may have made it. */
  async findFolder(): Promise<AgentFinished['failure']> {
    const { startFolder } = await import('../policy/call-rules.js')
    const { run, request } = this
    const { rehearsal, ownWorktrees } = run.options.backend.traits ?? {}
    const start = { given: this.spec.cwd as string, project: request.cwd, root: this.cwd }
    const found = startFolder(request, run.tools.inherited.deny, { ...start, mustExist: !rehearsal && !ownWorktrees })
    if (typeof found !== 'string') return found
    this.folder = found
    return undefined
  }

  get needsWorktree(): boolean {
    return this.request.isolation !== undefined && !this.base && !this.run.options.backend.traits?.rehearsal
  }

  /** A back end that makes its own is only told the commit. */
  async openWorktree(): Promise<void> {
    const { run, request } = this
    const { cwd } = request
    const head = (await gitHead(cwd)) ?? (run.head as string)
    const [{ openWorktree }, { projectGuard }] = await Promise.all([
      import('../worktree/worktree.js'),
      import('../policy/call-rules.js'),
    ])
    const paths = projectGuard(request, run.tools.inherited.deny, cwd)
    if (!run.options.backend.traits?.ownWorktrees) this.worktree = await openWorktree({ cwd, head, paths })
    // The agent does not wait for this notice, which is not worth a failure either.
    this.looking = this.tellOfUncommitted(head, paths).catch(() => {})
    for (const notice of this.worktree?.notices ?? []) run.recorder.warn('not-in-worktree', notice)
    this.base = head
  }

  /** An agent in the project may leave such work at any time. One on another machine cannot. */
  private async tellOfUncommitted(head: string, paths: PathGuard): Promise<void> {
    const { run } = this
    const { filename, backend } = run.options
    const state = uncommittedWork.get(run)
    if (state === 'told' || state === 'looking' || (state === 'none' && backend.traits?.ownWorktrees)) return
    uncommittedWork.set(run, 'looking')
    const { uncommittedNotice } = await import('../worktree/uncommitted.js')
    const notice = await uncommittedNotice(this.request.cwd, head, paths, filename && realPath(filename))
    uncommittedWork.set(run, notice ? 'told' : 'none')
    if (notice) run.recorder.warn('not-in-worktree', notice)
  }

  /** A back end that was slow to start may register after the end, and then it is done at once. */
  readonly onEnd = (cleanUp: () => void | Promise<void>): void => {
    this.cleanUps.push(cleanUp)
    if (this.over) void this.cleanUp()
  }

  /** Ends it, and keeps what is asked of its work. Throws if that cannot be taken, and then leaves the worktree. */
  async end(keep?: 'patch' | 'all'): Promise<Pick<AgentFinished, 'patch' | 'branches'>> {
    this.over = true
    if (this.cleanUps.length > 0) await this.cleanUp()
    if (this.request.isolation === undefined) return {}
    await this.looking
    const work = keep ? await this.takeWork(keep === 'all' && this.request.policy.allow !== 'read') : {}
    await this.worktree?.remove().catch((error) => this.warn(error))
    return work
  }

  private async takeWork(withBranches: boolean): Promise<Pick<AgentFinished, 'patch' | 'branches'>> {
    const { worktree } = this
    const { recorder } = this.run
    const changes = (await worktree?.changes()) ?? Buffer.from(this.remotePatch ?? '', 'base64')
    const patch = changes.length > 0 ? await this.store(changes) : undefined
    const leftOut = await worktree?.leftOut(withBranches)
    this.lostEdits = leftOut?.fault
    // A resume runs a failed call again, and would find the name of its branch taken.
    const kept = withBranches && !this.lostEdits ? await worktree?.keepBranches() : undefined
    for (const warning of leftOut?.warnings ?? []) recorder.warn('left-out-of-patch', warning)
    for (const warning of kept?.warnings ?? []) recorder.warn('branch-not-kept', warning)
    return { patch, branches: kept?.branches.length ? kept.branches : undefined }
  }

  private async store(changes: Buffer): Promise<Patch> {
    const { patchFiles } = await import('../worktree/patch.js')
    const { base, run } = this
    const about = { files: patchFiles(changes), ...(base !== undefined && base !== run.head && { base }) }
    const path = run.recorder.journal?.storePatch(run.attempt, this.request.agentId, changes)
    return path ? { ...about, path } : { ...about, base64: changes.toString('base64') }
  }

  private async cleanUp(): Promise<void> {
    let timer: NodeJS.Timeout | undefined
    const tooLong = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`it took more than ${CLEAN_UP_MS / 1000} s`)), CLEAN_UP_MS)
    })
    await Promise.all(
      this.cleanUps
        .splice(0)
        .map((cleanUp) => Promise.race([Promise.resolve().then(cleanUp), tooLong]).catch((error) => this.warn(error))),
    )
    clearTimeout(timer)
  }

  private warn(error: unknown): void {
    this.run.recorder.warn('clean-up-failed', `Cleaning up after an agent failed: ${messageOf(error)}`)
  }
}
