import { messageOf } from '../contract/errors.js'
import type { Patch } from '../contract/outcome.js'
import type { Worktree } from '../worktree/worktree.js'
import type { CallSpec } from './call-spec.js'
import type { RunContext } from './context.js'

/** A model that only went on from a broken answer would give the script its second half. */
export const CARRY_ON =
  'The connection to the model broke off; nobody asked you to stop. Carry on from where you were, and give your final answer whole, even if you had begun it.'

const CLEAN_UP_MS = 15_000

/** What lasts over a call's schema retries and ends with a restart: the back end's process, and the worktree. */
export class Conversation {
  /** From a back end that makes its own worktrees, in base64. */
  remotePatch: string | undefined
  /** Once it has ended: why its patch lacks some of the agent's edits, if it does. */
  lostEdits: string | undefined
  private worktree: Worktree | undefined
  private readonly cleanUps: (() => void | Promise<void>)[] = []
  private over = false
  private tries = 0

  constructor(
    private readonly run: RunContext,
    private readonly request: CallSpec['request'],
    private readonly id: string,
  ) {}

  /** A resume takes the id of the call's last conversation back out of this, and so names the same tries again. */
  nextTryId(): string {
    return `${this.id}-${++this.tries}`
  }

  get cwd(): string {
    return this.worktree?.cwd ?? this.request.cwd
  }

  get needsWorktree(): boolean {
    const { rehearsal, ownWorktrees } = this.run.options.backend.traits ?? {}
    return this.request.isolation !== undefined && !this.worktree && !rehearsal && !ownWorktrees
  }

  async openWorktree(): Promise<void> {
    const { openWorktree } = await import('../worktree/worktree.js')
    this.worktree = await openWorktree({ cwd: this.request.cwd, head: this.run.head as string })
  }

  /** A back end that was slow to start may register after the end, and then it is done at once. */
  readonly onEnd = (cleanUp: () => void | Promise<void>): void => {
    this.cleanUps.push(cleanUp)
    if (this.over) void this.cleanUp()
  }

  /** Ends it, and stores its changes if asked to. Throws if they cannot be taken, and then leaves the worktree. */
  async end(keepChanges: boolean): Promise<Patch | undefined> {
    this.over = true
    if (this.cleanUps.length > 0) await this.cleanUp()
    if (this.request.isolation === undefined) return undefined
    const patch = keepChanges ? await this.storeChanges() : undefined
    await this.worktree?.remove().catch((error) => this.warn(error))
    return patch
  }

  private async storeChanges(): Promise<Patch | undefined> {
    const changes = (await this.worktree?.changes()) ?? Buffer.from(this.remotePatch ?? '', 'base64')
    const leftOut = await this.worktree?.leftOut()
    this.lostEdits = leftOut?.fault
    for (const warning of leftOut?.warnings ?? []) this.run.recorder.warn('left-out-of-patch', warning)
    if (changes.length === 0) return undefined
    const { patchFiles } = await import('../worktree/patch.js')
    const files = patchFiles(changes)
    const path = this.run.recorder.journal?.storePatch(this.run.attempt, this.request.agentId, changes)
    return path ? { files, path } : { files, base64: changes.toString('base64') }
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
