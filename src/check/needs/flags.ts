// From needs to flags. People paste these into a shell, and a script chooses their values, so each is quoted.
import type { EstimatedNeeds } from './estimate.js'
import type { Want } from './vocabulary.js'

/** One word for a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
}

/** The narrowest flag that meets a need. A skill has none of its own. */
export function flagFor({ need, value = '' }: Want): string | undefined {
  if (need === 'run') return '--allow-run'
  if (need === 'write') return '--allow write'
  if (need === 'web') return '--allow-network'
  return need === 'skill' ? undefined : `--allow-${need} ${shellWord(value)}`
}

/** The least flags that would serve. */
export function leastFlags({ run, write, web, hosts, outside, paths, mcp }: EstimatedNeeds): string[] {
  const each = (need: Want['need'], values: string[]): Want[] => values.map((value) => ({ need, value }))
  const wants: Want[] = [
    ...(['write', 'run', 'web'] as const).filter((need) => ({ write, run, web })[need]).map((need) => ({ need })),
    ...each('host', web ? hosts.filter(isLoopback) : hosts),
    ...each('outside', outside),
    ...each('path', paths),
    ...each(
      'mcp',
      mcp.filter((tool) => !mcp.some((server) => tool.startsWith(`${server}__`))),
    ),
  ]
  return wants.flatMap((want) => flagFor(want) ?? [])
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.0\.0\.1):/.test(host)
}

/** A name that could act on a terminal, or that shells quote in different ways, is left for the reader to fill in. */
export function commandLine(file: string, flags: string[]): string {
  const isPlain = /^[\p{L}\p{N}\p{M} -[\]-~]{1,1000}$/u.test(file)
  return ['cordon run', isPlain ? shellWord(file.replace(/^-/, './-')) : 'SCRIPT', ...flags].join(' ')
}
