// The wall cannot see most of what it stops: the command just gets an error. Where one looks like the wall's doing, the
// agent is told, so that it does not spend turns on working round it.
import { isAbsolute, join, relative } from 'node:path'
import { holds, lstatOf } from '../common/files.js'
import { printableLine } from '../common/text.js'
import type { Block, WallOptions } from './types.js'

const SIGNS: [RegExp, string][] = [
  [
    /read-only file system|\bEROFS\b/i,
    'The system and its toolchains are read-only here. Write in the project, in $TMPDIR or in $HOME.',
  ],
  [
    /could not resolve|name resolution|network is unreachable|\b(EAI_AGAIN|ENETUNREACH|ENOTFOUND)\b|no such host|dns error/i,
    'Commands have no direct network. They reach only the hosts that the operator allows with --allow-host, through the proxy in $HTTPS_PROXY.',
  ],
  [
    /connection refused|ECONNREFUSED|(failed to|couldn.t|cannot) connect to/i,
    "Commands have a loopback of their own, and a server ends with the command that started it. None of the machine's sockets can be reached, nor a port that --allow-host does not name.",
  ],
  [
    /cross-device link|\bEXDEV\b/i,
    'A folder that was there before this command cannot be renamed in one step here. `mv` works.',
  ],
  [
    /value too large for defined data type|\bEOVERFLOW\b/i,
    'Commands cannot change a file that belongs to another user or group.',
  ],
  [
    /no space left on device|\bENOSPC\b/i,
    "All agents' views and temporary folders share one file system, which may be full.",
  ],
  [/no new privileges|sudo: .*(setuid|owned by uid)/i, 'Commands cannot gain privileges.'],
]

const MISSING = /no such file|ENOENT|cannot (access|open|stat)/i

/** Notes on a command's output. */
export function explain(output: string, exitCode: number | null): string[] {
  // The output of a command that went well may be a file that merely holds such words.
  const text =
    exitCode === 0
      ? output
          .split('\n')
          .filter((line) => /^(\w[\w.-]*|\/[\w/.-]+): (?!.*["`{;]$)/.test(line))
          .join('\n')
      : output
  return SIGNS.filter(([sign]) => sign.test(text)).map(([, note]) => note)
}

const PRIVATE_HOME = "Commands have a home folder of their own, and cannot see the user's."

/** The hidden paths that a command named and did not find, and notes on them. */
export function explainMissing(
  output: string,
  { cwd, start = cwd, added = [], paths }: WallOptions,
  home: string,
): { missed: Block[]; notes: string[] } {
  const lines = output.split('\n').filter((line) => line.length < 500 && MISSING.test(line))
  const words = lines.slice(0, 20).flatMap((line) => line.split(/[\s:'"‘’,]+/))
  const named = [...new Set(words.filter(Boolean).map((word) => (isAbsolute(word) ? join(word) : join(start, word))))]
  const isOpen = (path: string): boolean => [cwd, ...added].some((top) => holds(top, path))
  const missed = named
    .filter((path) => isOpen(path) && !path.includes('\0'))
    .flatMap((path): Block[] => {
      const refusal = paths.byName(path, 'read')
      return refusal && lstatOf(path) ? [{ kind: 'read', what: relative(start, path), ...refusal }] : []
    })
    .slice(0, 5)
  const notes = missed.map(({ what, reason }) => `${printableLine(what)} is hidden: ${reason}.`)
  const isInHome = named.some((path) => !isOpen(path) && holds(home, path))
  return { missed, notes: isInHome ? [...notes, PRIVATE_HOME] : notes }
}

const MAX_BLOCKS = 200

/** One block for each thing, and a note in place of a flood of them. */
export function distinct(blocks: Block[]): { blocks: Block[]; notes: string[] } {
  const all = [...new Map(blocks.map((block) => [`${block.kind} ${block.what}`, block])).values()]
  const more = all.length - MAX_BLOCKS
  return { blocks: all.slice(0, MAX_BLOCKS), notes: more > 0 ? [`${more} more were stopped likewise.`] : [] }
}
