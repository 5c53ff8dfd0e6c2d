// Git's own locks, which keep the user's git out while a command's changes land.
import { linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import type { Staging } from '../staging.js'
import { ownMark, removeIfKilled, sweep } from '../temporary.js'

const PATIENCE_MS = 3000

export class Locks {
  private readonly held = new Map<string, () => void>()

  constructor(private readonly staging: Staging) {}

  /** A lock appears with its mark already in it, so that one which a kill leaves behind can be told from the user's. */
  private tryToTake(lock: string, marked: string): boolean {
    const forget = removeIfKilled(lock)
    try {
      mkdirSync(dirname(lock), { recursive: true })
      linkSync(marked, lock)
      this.held.set(lock, forget)
      return true
    } catch (error) {
      forget()
      const { code, syscall } = error as NodeJS.ErrnoException
      // A ref is in the way of this one's folder. It is about to be deleted, and is locked itself.
      if (syscall === 'mkdir' && (code === 'EEXIST' || code === 'ENOTDIR')) return true
      if (code === 'EEXIST' || code === 'ENOENT') return false
      throw error
    }
  }

  /** Takes the lock of each file, or none. Returns the lock that someone else kept for too long, if any. */
  async take(files: string[]): Promise<string | undefined> {
    const marked = this.staging.next()
    writeFileSync(marked, `${ownMark()}\n`)
    for (let waited = 0; ; waited += 10) {
      const busy = [...new Set(files)].map((file) => `${file}.lock`).find((lock) => !this.tryToTake(lock, marked))
      if (busy === undefined) return undefined
      this.release()
      if (waited >= PATIENCE_MS) return busy
      if (waited === 500) await sweep()
      await setTimeout(10)
    }
  }

  /** Lets go of one file's lock, or of all. The first that was taken goes last. */
  release(file?: string): void {
    for (const lock of file === undefined ? [...this.held.keys()].reverse() : [`${file}.lock`]) {
      if (this.held.has(lock)) rmSync(lock, { force: true })
      this.held.get(lock)?.()
      this.held.delete(lock)
    }
  }
}
