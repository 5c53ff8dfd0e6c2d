import type { Policy } from '../../contract/policy.js'

const MAY = {
  read: 'read the project',
  write: 'read and write the project',
  shell: 'read, write and run shell commands with your whole account, network included (--allow-run confines them)',
} as const

/** All of a policy in one sentence. Its lists are the operator's text, and not yet safe for a terminal. */
export function renderPolicy(policy: Policy): string {
  const { allow, network, models, agentTypes, run, hosts, outside, paths, dirs, mcp, trustProject, deny } = policy
  return [
    `agents may ${MAY[allow]}`,
    dirs && `the same in ${dirs.join(', ')}`,
    run && `run commands inside the wall, whose writes are ${allow === 'read' ? 'thrown away' : 'kept'}`,
    network ? `web tools on${run ? ', and commands reach every public host' : ''}` : !hosts && 'no web tools',
    hosts && `reach ${hosts.join(', ')}`,
    outside && `run OUTSIDE the wall, with your credentials: ${outside.join(', ')}`,
    paths && `use the guarded paths ${paths.join(', ')}`,
    mcp && `use the MCP tools of ${mcp.join(', ')}, which run outside the wall`,
    trustProject && "follow the project's instructions and skills",
    deny && `denied: ${deny.join(', ')}`,
    models && `only the models ${models.join(', ') || '(none)'}`,
    agentTypes && `only the agent types ${agentTypes.join(', ') || '(none)'}`,
  ]
    .filter(Boolean)
    .join('; ')
}
