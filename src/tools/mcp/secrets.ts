// A server may repeat its own configuration, in its last words or in a result, and both can end up in the journal.
import { existsSync } from 'node:fs'
import { unescape as decode } from 'node:querystring'
import type { McpServerConfig } from '../../policy/mcp-servers.js'

const SECRET_NAME = /key|token|secret|passw|(?<![a-z])(pat|pass|auth|dsn)(?![a-z])|authorization|credential|cookie/i
/** A shorter value would be found in ordinary text. */
const SHORTEST = 6

type Named = [name: string, value: string]

function partsOfAddress(text: string): Named[] {
  if (!URL.canParse(text)) return []
  const { username, password, search, searchParams, pathname } = new URL(text)
  // A server may repeat a part as it was sent, or decoded. Over HTTP, a user's name with no password is a token.
  const login = password || username
  const sent = [...search.matchAll(/([^?&=]+)=([^&]+)/g)].map(([, name = '', value = '']): Named => [name, value])
  const long = pathname.split('/').filter((part) => part.length >= 16)
  return [
    ...[login, decode(login)].map((part): Named => [password || /^http/i.test(text) ? 'password' : 'user', part]),
    ...searchParams,
    ...sent,
    ...long.map((part): Named => ['path', part]),
  ]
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
  const values = all.map(([, value]) => value).filter((value) => !isPath(value))
  // A key in base64 may look like a path, and a password may begin with anything. So a secret's path must exist.
  const secrets = [...all, ...(Object.entries(inherited) as Named[])]
    .filter(([name, value]) => SECRET_NAME.test(name) && !(isPath(value) && existsSync(value)))
    .map(([, value]) => value)
  return { inFault: hider([...secrets, ...values]), inResult: hider(secrets) }
}
