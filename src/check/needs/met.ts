// Whether a policy seems to meet a need. It decides a warning and grants nothing, so in doubt it says yes.
import type { Policy } from '../../contract/policy.js'
import { sharedMcp } from '../../policy/mcp-grants.js'
import { matchesWildcards } from '../../policy/rules.js'
import { isLoopback } from './flags.js'
import type { Want } from './vocabulary.js'

/** Roughly whether a pattern of `--allow-path` names a path, a folder above it or something below it. */
function overlaps(pattern: string, path: string): boolean {
  const glob = pattern.replace(/^\.\/|\/$/g, '').replaceAll('**/', '*')
  return matchesWildcards(glob, path) || matchesWildcards(`${glob}/*`, path) || glob.startsWith(`${path}/`)
}

export function isMet({ need, value = '' }: Want, policy: Policy): boolean {
  const { allow, network, run, hosts = [], outside = [], paths = [], mcp = [] } = policy
  const isShell = allow === 'shell'
  const command = value.replace(/:\*$/, '')
  const runsOutside = (): boolean =>
    outside.some((rule) => {
      const stem = rule
        .replace(/^bash\(|\)$/gi, '')
        .replace(/[: ]\*$/, '')
        .replace(/^\S*\//, '')
      return command === '' || `${stem} `.startsWith(`${command} `) || `${command} `.startsWith(`${stem} `)
    })
  switch (need) {
    case 'run':
      return isShell || run === true || runsOutside()
    case 'outside':
      return isShell || runsOutside()
    case 'write':
      return allow !== 'read'
    case 'web':
      // Whoever lists hosts has chosen which of the web it gets.
      return network || (value !== 'search' && hosts.length > 0) || (isShell && value === 'packages')
    case 'host': {
      const name = (host: string): string => host.toLowerCase().replace('localhost', '127.0.0.1').replace(/:\d+$/, '')
      // Commands have a loopback of their own, where they may start the server.
      return (
        isShell ||
        (isLoopback(value) ? run === true : network) ||
        hosts.some((host) => matchesWildcards(name(host), name(value)))
      )
    }
    case 'path':
      return isShell || paths.some((pattern) => overlaps(pattern, value))
    case 'mcp':
      return sharedMcp(mcp, [value]).length > 0
    case 'skill':
      return true
  }
}
