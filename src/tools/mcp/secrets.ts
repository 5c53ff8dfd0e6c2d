// A server may repeat its own configuration, in its last words or in a result, and both can end up in the journal.
import type { McpServerConfig } from '../../policy/mcp-servers.js'

const SECRET_NAME = /key|token|secret|passw|(?<![a-z])(pat|pass|auth|dsn)(?![a-z])|authorization|credential|cookie/i
/** A shorter value would be found in ordinary text. */
const SHORTEST = 6

type Named = [name: string, value: string]

function partsOfAddress(text: string): Named[] {
  if (!URL.canParse(text)) return []
  const { password, searchParams, pathname } = new URL(text)
  const long = pathname.split('/').filter((part) => part.length >= 16)
  return [['password', password], ...searchParams, ...long.map((part): Named => ['path', part])]
}

function hider(values: string[]): (text: string) => string {
  const whole = values.flatMap((value) => [value, value.replace(/^\w+ +/, ''), JSON.stringify(value).slice(1, -1)])
  const known = [...new Set(whole)].filter(({ length }) => length >= SHORTEST).sort((a, b) => b.length - a.length)
  return (text) => known.reduce((rest, value) => rest.replaceAll(value, '[hidden]'), text)
}

export interface Hiders {
  /** Hides every configured value but paths. */
  inFault(text: string): string
  /** Hides only values whose names say that they are secrets, since the rest may be the very data that was asked for. */
  inResult(text: string): string
}

export function hidersFor(
  { command = [], env, url = '', headers, filled }: McpServerConfig,
  inherited: NodeJS.ProcessEnv,
): Hiders {
  const args = command.slice(1).map((word, at): Named => {
    const [, flag, value] = /^([\w-]+)[=:] *(.*)$/s.exec(URL.canParse(word) && word.includes('//') ? '' : word) ?? []
    return flag ? [flag, value as string] : [command[at]?.startsWith('-') ? (command[at] as string) : '', word]
  })
  const given = [...[env, headers, filled].flatMap((fields) => Object.entries(fields)), ...args]
  const all = [...given, ...[url, ...given.map(([, value]) => value)].flatMap(partsOfAddress)]
  const isPath = (value: string): boolean => /^(\/[\w.@-]+){2,}\/?$|^(\.{1,2}\/|~\/|@|-)/.test(value)
  const valuesOf = (named: Named[]): string[] => named.map(([, value]) => value).filter((value) => !isPath(value))
  const secrets = valuesOf(
    [...all, ...(Object.entries(inherited) as Named[])].filter(([name]) => SECRET_NAME.test(name)),
  )
  return { inFault: hider([...secrets, ...valuesOf(all)]), inResult: hider(secrets) }
}
