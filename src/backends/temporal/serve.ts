import type { AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, messageOf } from '../../contract/errors.js'
import { SIZES } from '../../contract/limits.js'
import { type Policy, policyGrants } from '../../contract/policy.js'
import { clip } from '../../contract/text.js'
import { openWorktree, type Worktree } from '../../worktree/worktree.js'
import { folderFor, sharedPolicy } from './admit.js'
import type { ProgressLog } from './progress.js'
import type { RemoteRequest, RemoteResult } from './wire.js'

/** What is the worker's own, and no request can change. */
export interface Workplace {
  backend: Backend
  policy: Policy
  /** A real path. */
  cwd: string
}

export type Served = Omit<RemoteResult, 'progress'>

/** Does one try on the worker's back end, in a worktree if it asks for one. Nothing of the agent outlives it. */
export async function serve(
  remote: RemoteRequest,
  own: Workplace,
  log: ProgressLog,
  signal: AbortSignal,
): Promise<Served> {
  const { request, worktree } = await prepare(remote, own, log).catch((error: unknown) => {
    throw error instanceof AgentError ? error : new AgentError('setup', messageOf(error))
  })
  try {
    const outcome = await ask(own.backend, request, log, signal)
    signal.throwIfAborted()
    return { outcome, patch: (await worktree?.changes())?.toString('base64') }
  } finally {
    await worktree?.remove().catch(warn(log))
  }
}

export function failureOf(error: unknown): RemoteResult['outcome'] {
  const { kind = 'failed', retryAfterMs } = error instanceof AgentError ? error : ({} as Partial<AgentError>)
  return { kind, message: clip(messageOf(error), SIZES.line), retryAfterMs }
}

async function prepare(
  remote: RemoteRequest,
  own: Workplace,
  log: ProgressLog,
): Promise<{ request: AgentRequest; worktree?: Worktree }> {
  const { version: _version, subfolder: _subfolder, patch, ...asked } = remote
  const policy = sharedPolicy(remote, own.policy)
  const tools = asked.tools.filter((tool) => policyGrants(policy, tool))
  const withheld = asked.tools.filter((tool) => !tools.includes(tool))
  if (withheld.length > 0) {
    const message = `A worker's own policy withholds ${withheld.join(', ')}. Start workers with the run's --allow flags.`
    log.add({ type: 'notice', message })
  }
  if (own.backend.traits?.rehearsal)
    log.add({ type: 'notice', message: 'A worker is rehearsing: its answers are made up.' })
  const cwd = await folderFor(remote, own.cwd)
  // The back end was checked against the worker's policy, and may be unable to enforce a narrower one.
  if (policy.allow !== own.policy.allow || policy.network !== own.policy.network) {
    await own.backend.traits?.preflight?.({ policy, cwd })
  }
  const { head, isolation } = asked
  const worktree =
    isolation && head ? await openWorktree({ cwd, head, patch: Buffer.from(patch ?? '', 'base64') }) : undefined
  return { request: { ...asked, policy, tools, askableTools: [], cwd: worktree?.cwd ?? cwd }, worktree }
}

async function ask(
  backend: Backend,
  request: AgentRequest,
  log: ProgressLog,
  signal: AbortSignal,
): Promise<RemoteResult['outcome']> {
  const cleanUps: (() => void | Promise<void>)[] = []
  const context: BackendContext = {
    signal,
    report: (activity) => log.add(activity),
    async askPermission({ tool, detail }) {
      log.add({ type: 'denied', tool, detail })
      return false
    },
    onCallEnd: (cleanUp) => void cleanUps.push(cleanUp),
  }
  try {
    signal.throwIfAborted()
    const { text, model, usage } = await backend(request, context)
    if (usage) log.add({ type: 'usage', usage })
    return { text, model }
  } catch (error) {
    if (error instanceof AgentError && error.usage) log.add({ type: 'usage', usage: error.usage })
    return failureOf(error)
  } finally {
    await Promise.all(cleanUps.map((cleanUp) => Promise.resolve().then(cleanUp).catch(warn(log))))
  }
}

function warn(log: ProgressLog): (error: unknown) => void {
  return (error) => log.add({ type: 'notice', message: `A worker could not clean up: ${messageOf(error)}` })
}
