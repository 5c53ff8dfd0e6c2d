// Which hosts commands and WebFetch may reach. A name is judged, then resolved once, and the address is judged too:
// whoever owns a name could otherwise point it at this machine or at a cloud's metadata service.
import { lookup } from 'node:dns/promises'
import { BlockList, isIP } from 'node:net'
import { networkInterfaces } from 'node:os'
import { domainToASCII } from 'node:url'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import type { Policy } from '../contract/policy.js'
import { flagWith, matchesWildcards, type Refusal, type Rule, refusalBy } from './rules.js'

interface HostRule {
  /** In lower case and ASCII. It may start with `*.`. */
  name: string
  port?: number
}

export interface HostGuard {
  /** Whether any host at all is allowed. */
  isOpen: boolean
  /** The ports of this machine's loopback that the operator named. */
  loopback: { address: string; port: number }[]
  /** Judges a name without looking it up. */
  refusal(host: string, port: number): Refusal | undefined
  /** The addresses to connect to, and no others. Rejects when the name does not resolve. */
  resolve(host: string, port: number): Promise<{ addresses: string[] } | Refusal>
}

function blockList(...subnets: string[]): (address: string) => boolean {
  const list = new BlockList()
  const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4')
  for (const subnet of subnets) {
    const [address = '', bits] = subnet.split('/')
    list.addSubnet(address, Number(bits), family(address))
  }
  return (address) => list.check(address, family(address))
}

const isLoopback = blockList('127.0.0.0/8', '0.0.0.0/8', '::/127')
const isLinkLocal = blockList('169.254.0.0/16', 'fe80::/10', 'fd00:ec2::/32', '100.100.100.200/32')
const isPrivate = blockList(
  ...['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '192.0.0.0/24', '198.18.0.0/15'],
  ...['224.0.0.0/3', '168.63.129.16/32', 'fc00::/7', 'fec0::/10', 'ff00::/8', '::/96', '64:ff9b:1::/48', '2002::/16'],
)

const isOwn = (address: string): boolean =>
  isLoopback(address) ||
  Object.values(networkInterfaces()).some((all) => all?.some((one) => one.address === address.replace(/^::ffff:/, '')))

const isLoopbackName = (name: string): boolean => name === 'localhost' || (isIP(name) !== 0 && isLoopback(name))

/** One spelling for each host: `0x7f.1` is `127.0.0.1`, and `EXAMPLE.com.` is `example.com`. Empty for what is no host. */
function canonical(host: string): string {
  if (/[\s/\\@?#%]/.test(host)) return ''
  const ascii = domainToASCII(isIP(host) === 6 ? `[${host}]` : host)
  return ascii.replace(/^\[|\]$|\.$/g, '')
}

/** Reads `HOST[:PORT]`. Throws `invalid-rule`. */
export function parseHost(text: string): HostRule {
  const [, family = '', host = '', port] = /^(\*\.)?(\[[^\]]*\]|[^:]*)(?::(\d{1,5}))?$/.exec(text.trim()) ?? []
  const name = canonical(host)
  const wellFormed = isIP(name) ? family === '' : /^[\w-]+(\.[\w-]+)*$/.test(name) && name.length <= 253
  const fault =
    !wellFormed || Number(port) === 0 || Number(port) > 65_535
      ? 'Give a host alone, as in example.com, *.example.com or 127.0.0.1:8080. For every public host, use --allow-network.'
      : port === undefined && isLoopbackName(name) && `It is this machine, so name one port, as in ${host}:8080.`
  if (fault) throw cordonError('invalid-rule', `The host "${printableLine(text)}" cannot be read. ${fault}`)
  return { name: family + name, port: port === undefined ? undefined : Number(port) }
}

/** Whether a rule such as `WebFetch(domain:*.example.com)` names a host. */
export function namesDomain({ tools, specifier }: Rule, host: string): boolean {
  if (!tools.includes('WebFetch') || specifier === undefined) return false
  const domain = specifier.replace(/^domain:\s*/i, '')
  const [pattern = [], labels = []] = [canonical(domain) || domain.toLowerCase(), canonical(host)].map((name) =>
    name.split('.'),
  )
  // Only a leading `*` spans dots, or `example.*` would take in example.evil.com.
  const fits = pattern[0] === '*' ? labels.length >= pattern.length : labels.length === pattern.length
  return fits && pattern.every((part, at) => matchesWildcards(part, labels.at(at - pattern.length) as string))
}

export function hostGuard({ network, hosts = [] }: Policy, deny: readonly Rule[] = []): HostGuard {
  const allowed = hosts.map(parseHost)
  const sameHost = (rule: string, name: string): boolean =>
    matchesWildcards(rule, name) ||
    (rule === 'localhost' && ['127.0.0.1', '::1'].includes(name)) ||
    (name === 'localhost' && ['127.0.0.1', '::1'].includes(rule))
  const ruleFor = (name: string, port: number): HostRule | undefined =>
    allowed.find((rule) => (rule.port ?? port) === port && sameHost(rule.name, name))
  const flagFor = (name: string, port: number): string => {
    const isUsual = (port === 80 || port === 443) && !isLoopbackName(name)
    return flagWith('--allow-host', isUsual ? name : `${isIP(name) === 6 ? `[${name}]` : name}:${port}`, 'host')
  }

  function refusal(host: string, port: number): Refusal | undefined {
    const name = canonical(host)
    if (name === '') return { reason: 'it is not a host' }
    const denial = deny.find((rule) => namesDomain(rule, name))
    if (denial) return refusalBy(denial)
    if (ruleFor(name, port)) return undefined
    const isPublic = !isLoopbackName(name) && !(isIP(name) && (isOwn(name) || isLinkLocal(name) || isPrivate(name)))
    return network && isPublic ? undefined : { reason: 'it is not an allowed host', flag: flagFor(name, port) }
  }

  async function resolve(host: string, port: number): Promise<{ addresses: string[] } | Refusal> {
    const refused = refusal(host, port)
    if (refused) return refused
    const name = canonical(host)
    const rule = ruleFor(name, port)
    if (isIP(name)) return { addresses: [name] }
    if (name === 'localhost') return { addresses: rule && isIP(rule.name) ? [rule.name] : ['127.0.0.1', '::1'] }
    // A host that the operator named may lie in a private network. No name may stand for this machine.
    const fits = (address: string): boolean =>
      ruleFor(canonical(address), port) !== undefined ||
      (!isOwn(address) && !isLinkLocal(address) && (rule !== undefined || !isPrivate(address)))
    const found = (await lookup(name, { all: true })).map(({ address }) => address)
    const addresses = found.filter(fits)
    if (addresses.length > 0) return { addresses }
    return { reason: `it leads to ${found[0]}, which is not public`, flag: flagFor(found[0] as string, port) }
  }

  const loopback = allowed
    .filter(({ name, port }) => isLoopbackName(name) && !refusal(name, port as number))
    .map(({ name, port }) => ({ address: name === 'localhost' ? '127.0.0.1' : name, port: port as number }))
  return { isOpen: network || allowed.length > 0, loopback, refusal, resolve }
}
