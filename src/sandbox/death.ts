// Why a sandbox ended before its script did.

import { printableLine } from '../common/text.js'
import type { ContainmentLayer, RunError } from '../contract/outcome.js'

const OUT_OF_MEMORY =
  /out of memory|\boom\b|is_heap_oom|allocation failed|bad_alloc|invalid (array |table )?(size|length)/i
/** How the keeper reports SIGSEGV. */
const CRASHED = /status was 139\.$/m

export function outOfMemory(memoryMb: number): RunError {
  return {
    code: 'memory-limit',
    message: `The script used up its ${memoryMb} MB of memory. Look for something that grows without end, or keep less of each answer.`,
  }
}

export function causeOfDeath(stderr: string, layers: ContainmentLayer[], memoryMb: number): RunError {
  if (OUT_OF_MEMORY.test(stderr)) return outOfMemory(memoryMb)
  if (CRASHED.test(stderr) && layers.includes('memory-cap')) {
    return {
      code: 'memory-limit',
      message:
        'The sandbox crashed, as it does when Intl objects fill the memory of its process. If the script keeps few of those, treat it as hostile, and report this as SECURITY.md says.',
    }
  }
  const message = `The sandbox process ended. ${printableLine(stderr)}`.trim()
  return { code: 'sandbox-lost', message }
}
