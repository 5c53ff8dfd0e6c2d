// A lock file, and how it is read. It stands in for a person's approval, so nothing in it may be passed over: a key that
// is misspelt, or that a later one of the same name replaces, would be a restriction that its reviewer saw and nobody held.
import { statSync } from 'node:fs'
import { type JSONPath, visit } from 'jsonc-parser'
import { en } from 'zod/locales'
import * as z from 'zod/mini'
import { parseJson, positionOf } from '../../common/json-file.js'
import { printableLine } from '../../common/text.js'
import { readText } from '../../common/text-file.js'
import { type CordonError, cordonError } from '../../contract/errors.js'
import type { LockTerms } from '../../contract/policy.js'
import { canonicalPolicy, checkPolicy } from '../../policy/policy.js'
import { lockTermsSchema } from '../../policy/schema.js'

export const LOCK_VERSION = 1

const MOST_MIB = 16

const lines = z.array(z.string())

export const lockSchema = z.strictObject({
  $schema: z.optional(z.string()),
  version: z.literal(LOCK_VERSION),
  ...lockTermsSchema.shape,
  reviewed: z.optional(z.strictObject({ needs: lines, prompts: z.record(z.string(), lines) })),
})

export interface Lock extends LockTerms {
  $schema?: string
  version: typeof LOCK_VERSION
  /** What the reviewer saw, to show what has changed since. It restricts nothing. */
  reviewed?: { needs: string[]; prompts: Record<string, string[]> }
}

/** A lock's text. `file` is where it lies, which no agent may then change. */
export interface LockSource {
  text: string
  file?: string
}

/** A pipe is read too, as from `git show`, and leaves no file to guard. */
export async function readLockFile(path: string): Promise<LockSource> {
  const text = await readText(path, { maxMib: MOST_MIB })
  return statSync(path).isFile() ? { text, file: path } : { text }
}

/** Throws `invalid-lock` or `lock-too-new`, with the line and column. */
export async function parseLock({ text: given, file = 'the lock' }: LockSource, cwd: string): Promise<Lock> {
  const text = given.replace(/^\ufeff/, '')
  const fault = (path: JSONPath, problem: string, position = positionOf(text, path)): CordonError =>
    cordonError('invalid-lock', `${file}:${position}: ${printableLine(path.join('.')) || 'the lock'}: ${problem}`)

  const json = parseJson(text, file, 'invalid-lock', 'Fix it, or write it again with `cordon lock`.')
  const { version } = Object(json) as { version?: unknown }
  if (typeof version === 'number' && version > LOCK_VERSION) {
    throw cordonError(
      'lock-too-new',
      `${file}:${positionOf(text, ['version'])}: the lock has version ${version}, and this Cordon reads up to ${LOCK_VERSION}. Upgrade Cordon.`,
    )
  }
  const { data: lock, error } = lockSchema.safeParse(json, { error: en().localeError })
  // A misspelt key also leaves one missing, and is the better thing to point at.
  const issue = error?.issues.find(({ code }) => code === 'unrecognized_keys') ?? error?.issues[0]
  const path = (issue?.path ?? []) as JSONPath
  const unknown = issue?.code === 'unrecognized_keys' && JSON.stringify([...path, issue.keys[0]])
  for (const key of keysOf(text)) {
    if (key.isRepeated) throw fault(key.path, 'the key stands twice. Keep one.', key.position)
    if (JSON.stringify(key.path) === unknown || key.path.at(-1) === '__proto__')
      throw fault(key.path, 'a lock has no such key. Check its spelling.', key.position)
  }
  if (!lock) throw fault(path, `${printableLine(issue?.message ?? '').replace(/^Invalid (input|option): /, '')}.`)

  const phases = Object.entries(lock.phases ?? {}).map(([title, policy]) => [['phases', title], policy] as const)
  for (const [at, policy = {}] of [[['policy'], lock.policy] as const, ...phases]) {
    for (const [key, value] of Object.entries(policy)) {
      await checkPolicy(canonicalPolicy({ [key]: value }), cwd).catch((cause: Error) => {
        throw fault([...at, key], cause.message)
      })
    }
  }
  return lock
}

function keysOf(text: string): { path: JSONPath; position: string; isRepeated: boolean }[] {
  const keys: ReturnType<typeof keysOf> = []
  const open: Set<string>[] = []
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(name, _offset, _length, line, column, pathHere) {
      const seen = open.at(-1) as Set<string>
      keys.push({ path: [...pathHere(), name], position: `${line + 1}:${column + 1}`, isRepeated: seen.has(name) })
      seen.add(name)
    },
  })
  return keys
}
