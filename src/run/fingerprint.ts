// What an "always" approval is given to. Approvals are stored under this hash, so a plan that a released version could
// make must keep its fingerprint: add a field only where it says something new.
import { createHash } from 'node:crypto'
import type { AgentDefinition, Policy } from '../contract/policy.js'
import type { RunPlan } from './options.js'

type Approved = Pick<RunPlan, 'agentTypes' | 'cwd' | 'backend' | 'policy' | 'limits'>

/** Less what decides nothing about reach. A worktree and plan mode do, but only where agents can change something. */
export function approvedPart(definition: AgentDefinition, { allow, run, mcp }: Policy): AgentDefinition {
  const { ignored, inheritsModel, skills, omitClaudeMd, isolation, permissionMode, mcpServers, ...always } = definition
  const withMcp = mcp && { permissionMode, mcpServers }
  return { ...always, ...((allow !== 'read' || run) && { isolation, permissionMode }), ...withMcp }
}

/** `hashes` are those of the script and then of its children. */
export function fingerprintOf(hashes: string[], { agentTypes, cwd, backend, policy, limits }: Approved): string {
  const approved = [
    hashes,
    agentTypes.map((each) => approvedPart(each, policy)),
    cwd,
    backend,
    policy,
    Object.entries(limits).sort(),
  ]
  return createHash('sha256').update(JSON.stringify(approved)).digest('hex')
}
