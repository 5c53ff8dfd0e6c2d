import { realpath } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { sha256Of } from '../../common/digest.js'
import { isInside } from '../../common/programs.js'
import { repositoryRoot } from '../../common/repository.js'
import { SIZES } from '../../common/sizes.js'
import { clip, messageOf } from '../../common/text.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Policy } from '../../contract/policy.js'
import { gitHead } from '../../git/git.js'
import { named } from '../../git/paths.js'
import { deniedByRule, startRules } from '../../policy/agent-rules.js'
import { projectGuard, startFolder } from '../../policy/call-rules.js'
import { checkDirs } from '../../policy/dir-guard.js'
import { realPath, stateDirs } from '../../policy/folders.js'
import { policyGrants, policyGrantsSome } from '../../policy/grants.js'
import { entriesIn, OWN_TOOL_KEYS } from '../../policy/keys.js'
import { sharedMcp } from '../../policy/mcp-grants.js'
import { canonicalPolicy, sharedPolicy } from '../../policy/policy.js'
import { parseRule } from '../../policy/rules.js'
import { reachedCap } from '../../run/caps.js'
import { CARRY_ON } from '../../run/conversation.js'
import { readRestrictions, requireEnforceable, unheld } from '../../run/restrictions.js'
import { Turns } from '../../run/turns.js'
import type { McpPool } from '../../tools/mcp/pool.js'
import { ToolState } from '../../tools/state.js'
import { openWorktree, type Worktree } from '../../worktree/worktree.js'
import { followUp } from '../shared/answers.js'
import { canCarryOn } from '../shared/conversations.js'
import type { ProgressLog } from './progress.js'
import type { RemoteRequest, RemoteResult } from './wire.js'

/** What is the worker's own, and no request can change. */
export interface Workplace {
  backend: Backend
  policy: Policy
  /** A real path. */
  cwd: string
  /** The servers of its own `policy.mcp`. It never hears that a run has ended, so they last as long as it does. */
  mcp?: McpPool
}

export type Served = Omit<RemoteResult, 'progress'>

/** Does one try on the worker's back end, in a worktree if it asks for one. Nothing of the agent outlives it. */
export async function serveTry(
  remote: RemoteRequest,
  own: Workplace,
  log: ProgressLog,
  signal: AbortSignal,
): Promise<Served> {
  const { request, tools, worktree } = await prepare(remote, own, log).catch((error: unknown) => {
    throw error instanceof AgentError ? error : new AgentError('setup', messageOf(error))
  })
  try {
    const outcome = await ask(own.backend, request, tools, log, signal)
    signal.throwIfAborted()
    const patch = (await worktree?.changes())?.toString('base64')
    const { fault, warnings = [] } = (await worktree?.leftOut()) ?? {}
    const branches = worktree?.newBranches() ?? []
    if (branches.length > 0)
      warnings.push(
        `A worktree agent's branches do not come back from a worker (${named(branches)}). Only its patch does.`,
      )
    for (const message of warnings) log.add({ type: 'notice', message })
    return { outcome: fault && 'text' in outcome ? failedOutcome(new Error(fault)) : outcome, patch }
  } finally {
    await worktree?.remove().catch(warn(log))
  }
}

export function failedOutcome(error: unknown): RemoteResult['outcome'] {
  const { kind = 'failed', retryAfterMs } = error instanceof AgentError ? error : ({} as Partial<AgentError>)
  return { kind, message: clip(messageOf(error), SIZES.line), retryAfterMs }
}

/** The entries and flags of the run's policy that are not in `left`. The loss of `run` is told as that of Bash. */
function grantsWithheld(asked: Policy, left: Policy): string[] {
  return OWN_TOOL_KEYS.flatMap(({ key, type, effect, flag }) => {
    if (effect !== 'grants' || key === 'run') return []
    if (type === 'list') return entriesIn(asked, key)?.filter((entry) => !entriesIn(left, key)?.includes(entry)) ?? []
    return asked[key] && !left[key] ? flag : []
  })
}

async function prepare(
  remote: RemoteRequest,
  own: Workplace,
  log: ProgressLog,
): Promise<{ request: AgentRequest; tools: ToolState; worktree?: Worktree }> {
  const { version: _version, subfolder: _subfolder, start, patch, inheritedDeny = [], ...asked } = remote
  const traits = own.backend.traits ?? {}
  const policy = await policyFor(remote, own.policy)
  requireEnforceable(traits, policy)
  checkDirs(policy)
  const wanted = [...asked.tools, ...(asked.limitedTools ?? [])]
  const tools = asked.tools.filter((tool) => policyGrants(policy, tool))
  const limited = wanted.filter(
    (tool) => !tools.includes(tool) && traits.borrowsTools && policyGrantsSome(policy, tool),
  )
  const withheld = [
    ...wanted.filter((tool) => !tools.includes(tool) && !limited.includes(tool)),
    ...grantsWithheld(asked.policy, policy),
  ]
  if (withheld.length > 0) {
    const message = `A worker's own policy withholds ${withheld.join(', ')}. Start workers with the run's --allow flags.`
    log.add({ type: 'notice', message })
  }
  if (own.backend.traits?.rehearsal)
    log.add({ type: 'notice', message: 'A worker is rehearsing: its answers are made up.' })
  const cwd = await folderFor(remote, own.cwd)
  // The back end was checked against the worker's policy, and may be unable to enforce a narrower one.
  if (!isDeepStrictEqual(policy, canonicalPolicy(own.policy))) await traits.preflight?.({ policy, cwd })
  const { inherited } = await readRestrictions(traits, { ...policy, mcp: undefined }, cwd)
  const deny = [
    ...inherited.deny,
    ...inheritedDeny.map((text) => parseRule(text)),
    // The worker's own rules speak of the folder where it started, also for a run that works below it.
    ...(own.policy.deny ?? []).map((text) => parseRule(text, { base: own.cwd })),
  ]
  const blocked = deniedByRule(startRules(own.policy, inherited.deny), asked)
  if (blocked) throw new AgentError('blocked', `On a worker: ${blocked.message}`)
  if (!traits.borrowsTools && !traits.rehearsal)
    for (const message of unheld(policy, { ...inherited, deny }))
      log.add({ type: 'notice', message: `On a worker: ${message}` })
  // The name is the run's to choose, so it is no path.
  const runDir = join(stateDirs().home, 'worker-runs', sha256Of(asked.runId).slice(0, 16))
  const { head, isolation } = asked
  const worktree =
    isolation && head
      ? await openWorktree({
          cwd,
          head,
          patch: Buffer.from(patch ?? '', 'base64'),
          paths: projectGuard({ ...asked, policy }, deny, cwd),
        })
      : undefined
  for (const message of worktree?.notices ?? []) log.add({ type: 'notice', message: `On a worker: ${message}` })
  const limitedTools = limited.length > 0 ? limited : undefined
  const mcpTools =
    asked.mcpTools &&
    sharedMcp(
      asked.mcpTools,
      (policy.mcp ?? []).map((entry) => `mcp__${entry}`),
    )
  const root = worktree?.cwd ?? cwd
  const request: AgentRequest = { ...asked, policy, tools, limitedTools, mcpTools, askableTools: [], cwd: root }
  const folder = start && startFolder(request, deny, { given: start, project: cwd, root, mustExist: true })
  if (typeof folder === 'object') {
    await worktree?.remove().catch(warn(log))
    throw new AgentError(folder.cause === 'blocked' ? 'blocked' : 'failed', `On a worker, ${folder.message}`)
  }
  if (folder) Object.assign(request, { cwd: folder, root })
  return { request, tools: new ToolState({ ...inherited, deny }, {}, runDir, own.mcp), worktree }
}

async function ask(
  backend: Backend,
  request: AgentRequest,
  toolState: ToolState,
  log: ProgressLog,
  signal: AbortSignal,
): Promise<RemoteResult['outcome']> {
  const cleanUps: (() => void | Promise<void>)[] = []
  const halted = new AbortController()
  // The run hears of usage a heartbeat late, so the worker holds the agent to what the cap had left as the try began.
  const isCapped = (): boolean => reachedCap(request.allowance ?? {}, log.spent) !== undefined
  const turns = new Turns(isCapped, () => log.turns++)
  const context: BackendContext = {
    signal: AbortSignal.any([signal, halted.signal]),
    toolState,
    report(activity) {
      if (activity.type === 'halt') return halted.abort(new AgentError('setup', activity.message))
      log.add(activity)
      if (turns.forbids(activity))
        halted.abort(new AgentError('setup', "The agent has spent what the run's cap left it"))
    },
    async askPermission({ tool, detail }) {
      log.add({ type: 'denied', tool, detail })
      return false
    },
    onCallEnd: (cleanUp) => void cleanUps.push(cleanUp),
  }
  try {
    signal.throwIfAborted()
    const { text, model, usage } = await carryingOn(backend, request, context, () => log.turns)
    if (usage) log.add({ type: 'usage', usage })
    halted.signal.throwIfAborted()
    return { text, model }
  } catch (error) {
    if (error instanceof AgentError && error.usage) log.add({ type: 'usage', usage: error.usage })
    return failedOutcome(halted.signal.reason ?? error)
  } finally {
    await Promise.all(cleanUps.map((cleanUp) => Promise.resolve().then(cleanUp).catch(warn(log))))
  }
}

function warn(log: ProgressLog): (error: unknown) => void {
  return (error) => log.add({ type: 'notice', message: `A worker could not clean up: ${messageOf(error)}` })
}

const LEAST_WAIT_MS = 500
const LONGEST_WAIT_MS = 60_000
const SIGN_OF_LIFE_MS = 250

/**
 * Does one try on a worker. A conversation cannot leave the worker, so the run could only start it over: after a passing
 * fault it goes on here, as long as a turn has been served since the last.
 */
async function carryingOn(
  backend: Backend,
  request: AgentRequest,
  context: BackendContext,
  turnsServed: () => number,
): Promise<AgentReply> {
  let ask = async (): Promise<AgentReply> => backend(request, context)
  // A follow-up begins with a turn that is counted though the one before it was not served.
  for (let unearned = 0; ; unearned = turnsServed() + 1) {
    try {
      return await ask()
    } catch (error) {
      if (!canCarryOn(error) || turnsServed() <= unearned) throw error
      const { conversation, retryAfterMs = 0, usage = {} } = error
      if (conversation === undefined || error.kind === 'quota' || retryAfterMs > LONGEST_WAIT_MS) throw error
      const alive = setInterval(() => context.report({ type: 'waiting' }), SIGN_OF_LIFE_MS)
      const waitMs = Math.max(LEAST_WAIT_MS, retryAfterMs)
      await sleep(waitMs, undefined, { signal: context.signal }).finally(() => clearInterval(alive))
      ask = () => followUp(backend, { ...request, followUp: { conversation, message: CARRY_ON } }, context, usage)
    }
  }
}

/** What both the run and the worker allow. A model or agent type that the worker does not allow blocks the call. */
export async function policyFor({ policy, model, agentType, definition }: RemoteRequest, own: Policy): Promise<Policy> {
  const limited = [
    ['model', model, own.models],
    ['agent-type', agentType, own.agentTypes],
    ['agent-type', definition?.name, own.agentTypes],
  ] as const
  for (const [what, name, allowed] of limited) {
    if (name === undefined || !allowed || allowed.includes(name)) continue
    throw new AgentError('blocked', `The worker does not allow "${name}". Start it with --allow-${what} for that name.`)
  }
  // A link inside one of the worker's folders may lead out of it.
  return sharedPolicy({ ...policy, dirs: policy.dirs?.map(realPath) }, own)
}

/** The folder of the worker's checkout that stands for the run's. It never lies outside `own`, where the worker started. */
export async function folderFor({ head, subfolder = '', isolation }: RemoteRequest, own: string): Promise<string> {
  if (head === undefined) {
    if (isolation) throw new AgentError('setup', 'A worktree needs a commit. Start the run in a git repository.')
    return own
  }
  const root = repositoryRoot(own)
  if (root === undefined) {
    throw new AgentError('setup', `${own} is not in a git repository. Start the worker in a checkout of ${head}.`)
  }
  // A worktree is made from the run's commit, whichever one is checked out.
  const checkedOut = isolation ? head : await gitHead(root)
  if (checkedOut !== head) {
    const fix = `Run "git checkout ${head}" there.`
    throw new AgentError('setup', `${root} is at ${checkedOut ?? 'no commit'}, not at the run's commit. ${fix}`)
  }
  const folder = await realpath(resolve(root, subfolder)).catch(() => undefined)
  if (folder === undefined || !isInside(own, folder)) {
    const fix = "Start the worker at the repository's root, in a checkout that has that folder."
    throw new AgentError('setup', `The run works in "${subfolder || '.'}", which is no folder inside ${own}. ${fix}`)
  }
  return folder
}
