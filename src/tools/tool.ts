import type { Access, PathGuard } from '../policy/path-guard.js'

/** The most that one use of a tool adds to a conversation, in characters. */
export const MAX_OUTPUT = 60_000
export const MAX_LINE = 2000

/** The policy refused a path. It counts as a denial, where any other throw is only the model's mistake. */
export class Denied extends Error {}

/** The real path to open. */
export function admit(guard: PathGuard, path: string, access: Access): string {
  const verdict = guard(path, access)
  if (verdict.allowed) return verdict.path
  throw new Denied(`You may not ${access} ${path}: ${verdict.reason}.`)
}

/** Joins lines until there are too many or they are too long, and then adds `more`, which is given their number. */
export function boundedLines(lines: Iterable<string>, maxLines: number, more: (shown: number) => string): string {
  const kept: string[] = []
  let size = 0
  for (const line of lines) {
    size += line.length + 1
    if (kept.length === maxLines || size > MAX_OUTPUT) return [...kept, more(kept.length)].join('\n')
    kept.push(line)
  }
  return kept.join('\n')
}
