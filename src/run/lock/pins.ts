// Guards against a script, a child or an agent definition that has changed since its review. A script can compute an
// agent type that its text never names, so each call is held to the lock's list as well as the plan.
import { createHash } from 'node:crypto'
import { targetKey } from '../../check/target-key.js'
import { printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import type { LockTerms } from '../../contract/policy.js'
import { type AgentDefinition, DEFAULT_POLICY } from '../../contract/policy.js'
import { builtInAgentTypes, isBuiltIn } from '../../policy/built-in-agents.js'
import type { RunPlan } from '../options.js'

/** What a lock pins. */
export type Pinned = Pick<RunPlan, 'script' | 'children' | 'agentTypes'>

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex')

/** Of what it says, since a host has no file. Line ends and the order of its fields say nothing. */
export function definitionHash(definition: AgentDefinition): string {
  const fields = Object.entries(definition).filter(([, value]) => value !== undefined)
  const plain = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replaceAll('\r\n', '\n') : value
  return sha256(JSON.stringify(Object.fromEntries(fields.sort(([a], [b]) => (a < b ? -1 : 1))), plain))
}

/** Whether it is Cordon's own in every field. One that only copies a name and instructions is not. */
export function needsNoPin(definition: AgentDefinition): boolean {
  const policies = [false, true].flatMap((run) => [undefined, []].map((mcp) => ({ ...DEFAULT_POLICY, run, mcp })))
  const hash = isBuiltIn(definition) && definitionHash(definition)
  return hash !== false && policies.flatMap(builtInAgentTypes).some((type) => definitionHash(type) === hash)
}

/** The definitions that the text of the script or of a child names. */
export function namedDefinitions({ script, children, agentTypes }: Pinned): AgentDefinition[] {
  const names = new Set(
    [script, ...children].flatMap(({ report: { needs } }) => [...needs.agentTypes, ...needs.definitions]),
  )
  return agentTypes.filter((definition) => names.has(definition.name) && !needsNoPin(definition))
}

/** Each way in which they are not what the lock pins, as a sentence. */
export function differences(lock: LockTerms, plan: Pinned): string[] {
  const found: string[] = []
  const compare = (what: string, { source, report }: Pinned['script'], pinned: string | undefined): void => {
    if (pinned === undefined) found.push(`${what} is not in the lock.`)
    else if (pinned !== report.sha256) found.push(`${what} ${howChanged(source, pinned)}`)
  }
  compare(`The script ${plan.script.filename}`, plan.script, lock.script)

  const children = new Map(Object.entries(lock.children ?? {}))
  for (const child of plan.children) {
    compare(`The child ${child.filename}`, child, children.get(targetKey(child.target)))
    children.delete(targetKey(child.target))
  }
  for (const key of children.keys()) found.push(`The child ${key.replace(/^\w+:/, '')} is gone.`)

  const definitions = new Map(Object.entries(lock.definitions ?? {}))
  for (const [name, pinned] of definitions) {
    const now = plan.agentTypes.find((definition) => definition.name === name)
    if (!now) found.push(`The agent definition "${name}" is gone, or cannot be read.`)
    else if (definitionHash(now) !== pinned) found.push(`The agent definition "${name}" has changed.`)
  }
  for (const { name } of namedDefinitions(plan))
    if (!definitions.has(name)) found.push(`The agent definition "${name}" is not in the lock.`)
  return found.map((sentence) => printableLine(sentence, 2000))
}

function howChanged(source: string, pinned: string): string {
  const bare = source.replace(/^\ufeff/, '')
  const withEnds = (text: string, end: string): string => text.replace(/\r?\n/g, end)
  const isPinned = (text: string): boolean => [text, `\ufeff${text}`].some((each) => sha256(each) === pinned)
  if (isPinned(bare)) return 'differs only by a byte order mark (BOM). Save it as it was locked.'
  const fix = 'To keep git from changing line ends, put "*.js -text" in .gitattributes and check it out again.'
  if (isPinned(withEnds(bare, '\n'))) return `differs only by line ends: it has CRLF, and was locked with LF. ${fix}`
  if (isPinned(withEnds(bare, '\r\n'))) return `differs only by line ends: it has LF, and was locked with CRLF. ${fix}`
  return 'has changed.'
}

/** Throws `lock-mismatch`. */
export function refuseDifferences(lock: LockTerms, plan: Pinned): void {
  const found = differences(lock, plan)
  if (found.length === 0) return
  const next = '`cordon check --locked` shows what changed. After a review, `cordon lock` writes the lock again.'
  throw cordonError('lock-mismatch', ['This is not what was locked, and nothing ran.', ...found, next].join('\n'))
}
