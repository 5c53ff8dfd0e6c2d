// What an "always" approval is given to. Approvals are stored under this hash, so a plan that a released version could
// make must keep its fingerprint: add a field only where it says something new.
import { createHash } from 'node:crypto'
import type { RunPlan } from './options.js'

type Approved = Pick<RunPlan, 'agentTypes' | 'cwd' | 'backend' | 'policy' | 'limits'>

/** `hashes` are those of the script and then of its children. */
export function fingerprintOf(hashes: string[], { agentTypes, cwd, backend, policy, limits }: Approved): string {
  const approved = [hashes, agentTypes, cwd, backend, policy, Object.entries(limits).sort()]
  return createHash('sha256').update(JSON.stringify(approved)).digest('hex')
}
