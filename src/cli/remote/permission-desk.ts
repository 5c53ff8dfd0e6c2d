import type { PermissionQuestion } from '../../run/options.js'
import type { Answer } from '../../run/permissions.js'

/** Holds agents' permission requests while a person is there to answer, and denies them when nobody is. */
export class PermissionDesk {
  private attendants = 0
  private readonly waiting = new Map<number, (allowed: Answer) => void>()

  ask({ permissionId }: PermissionQuestion, { signal }: { signal: AbortSignal }): Answer | Promise<Answer> {
    if (this.attendants === 0 || signal.aborted) return false
    return new Promise((resolve) => {
      const withdraw = (): boolean => this.answer(permissionId, false)
      signal.addEventListener('abort', withdraw)
      this.waiting.set(permissionId, (allowed) => {
        signal.removeEventListener('abort', withdraw)
        resolve(allowed)
      })
    })
  }

  /** False if the request has already been answered. */
  answer(permissionId: number, allowed: Answer): boolean {
    this.waiting.get(permissionId)?.(allowed)
    return this.waiting.delete(permissionId)
  }

  /** Counts one person as present, until the returned function is called. */
  attend(): () => void {
    this.attendants++
    return () => {
      if (--this.attendants > 0) return
      for (const permissionId of [...this.waiting.keys()]) this.answer(permissionId, false)
    }
  }
}
