import { sha256Of } from '../common/digest.js'
import { type Entry, entryName, type TreeChange } from '../git/paths.js'
import type { Landing, LandingRecord } from './landing.js'

/**
 * Which changes have landed in which checkout. Merging a change a second time is not safe: among repeated lines it can
 * add its own again, and after a later edit it conflicts with itself.
 */
export class Ledger implements LandingRecord {
  private readonly added: Record<string, string> = {}

  /** `earlier` maps each change to what its file was before the `apply` that landed it. `again` has them all merged anew. */
  constructor(
    private earlier: Record<string, string> = {},
    private readonly again = false,
    /** Landings that have not been undone or cleared up after. */
    public unfinished: Landing[] = [],
    private readonly store: (stored: object) => void = () => {},
  ) {}

  /** False again once the file is back to what it was, or to what the agent began from: the operator has undone it. */
  hasLanded(root: string, change: TreeChange, onDisk: Entry | undefined): boolean {
    const was = this.earlier[keyOf(root, change)]
    return !this.again && was !== undefined && ![was, entryName(change.before)].includes(entryName(onDisk))
  }

  record(root: string, change: TreeChange, onDisk: Entry | undefined): void {
    this.added[keyOf(root, change)] = entryName(onDisk)
  }

  /** What was recorded is stored only with a landing that is complete. */
  note(landing: Landing): void {
    const landed = landing.stage === 'landed' ? this.toJSON() : this.earlier
    this.save(landed, [...this.without(landing), landing])
  }

  forget(landing: Landing): void {
    this.save(this.earlier, this.without(landing))
  }

  private without({ id }: Landing): Landing[] {
    return this.unfinished.filter((each) => each.id !== id)
  }

  private save(landed: Record<string, string>, unfinished: Landing[]): void {
    this.store(unfinished.length > 0 ? { ...landed, unfinished } : landed)
    this.earlier = landed
    this.unfinished = unfinished
  }

  toJSON(): Record<string, string> {
    return { ...this.earlier, ...this.added }
  }
}

function keyOf(root: string, { path, before, after }: TreeChange): string {
  return sha256Of([root, path, entryName(before), entryName(after)].join('\0'))
}
