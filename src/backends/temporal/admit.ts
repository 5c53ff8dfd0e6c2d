import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { isInside } from '../../common/programs.js'
import { repositoryRoot } from '../../common/repository.js'
import { AgentError } from '../../contract/errors.js'
import type { Policy } from '../../contract/policy.js'
import { gitHead } from '../../git/git.js'
import { realPath } from '../../policy/folders.js'
import { sharedPolicy } from '../../policy/policy.js'
import type { RemoteRequest } from './wire.js'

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
