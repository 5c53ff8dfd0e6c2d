import { type GitPath, readablePath } from '../git/paths.js'

// No line of a hunk or of binary data can begin like these. `.` and `^` would also stop at a lone carriage return.
const HEADER = /(?<![^\n])(diff --git|(?:rename|copy) (?:from|to)) ([^\n]+)/g

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }

/** The paths that a git patch changes, from the repository's root. A rename counts with both its names. */
export function patchFiles(patch: Buffer): string[] {
  const paths = new Set<GitPath>()
  for (const [, kind, names = ''] of patch.toString('latin1').matchAll(HEADER)) {
    if (kind === 'diff --git') {
      // Spaces are not quoted, so the line is only plain when both names are one. If not, other lines name them.
      const half = (names.length - 1) / 2
      const [before, after] = [names.slice(0, half), names.slice(half + 1)].map((name) => unquote(name).slice(2))
      if (before && before === after) paths.add(before)
    } else if (kind !== 'copy from') paths.add(unquote(names))
  }
  return [...paths].map(readablePath)
}

function unquote(name: string): GitPath {
  if (!name.startsWith('"')) return name
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    )
}
