// The last things that can refuse a run whose script has passed the check.

import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import type { ContainmentLayer } from '../contract/outcome.js'
import { unmeasurableCap } from './caps.js'
import type { RunOptions, RunPlan } from './options.js'
import { requireEnforceable } from './restrictions.js'

const ALL_LAYERS: ContainmentLayer[] = ['isolate', 'process', 'memory-cap', 'bubblewrap']

/** Throws if the back end cannot do what the plan needs. */
export async function preflight(
  { backend, runsDir }: Pick<RunOptions, 'backend' | 'runsDir'>,
  { limits, policy, phases = {}, cwd, script, children }: RunPlan,
): Promise<void> {
  const { tokens, cost } = backend.traits?.measures ?? {}
  const unit =
    limits.tokens !== undefined && tokens === false
      ? 'tokens'
      : limits.costUsd !== undefined && cost === false
        ? 'cost'
        : undefined
  if (unit) {
    const { code, message } = unmeasurableCap(unit)
    throw new CordonError(code, message)
  }
  if (policy.dirs) (await import('../policy/dir-guard.js')).checkDirs(policy, runsDir === undefined ? [] : [runsDir])
  // A phase's denial, or its wall in place of an open shell, asks more of a back end than the run's policy does.
  const policies = new Map([policy, ...Object.values(phases)].map((each) => [JSON.stringify(each), each]))
  for (const each of policies.values()) requireEnforceable(backend.traits ?? {}, each)
  const models = limits.costUsd !== undefined && { models: knownModels([script, ...children]) }
  try {
    for (const each of policies.values()) await backend.traits?.preflight?.({ policy: each, cwd, ...models })
  } catch (cause) {
    throw cause instanceof CordonError ? cause : cordonError('backend-setup', messageOf(cause), { cause })
  }
}

/** An agent type may bring a model of its own, so its calls are left to the run. */
function knownModels(scripts: RunPlan['script'][]): (string | undefined)[] {
  const sites = scripts.flatMap(({ report }) => report.agents)
  const models = sites.flatMap(({ options: { model, agentType }, openOptions }): (string | undefined)[] => {
    if (openOptions || agentType !== undefined) return []
    return model === undefined ? [undefined] : (/^['"`]([^'"`$\\]+)['"`]$/.exec(model)?.slice(1) ?? [])
  })
  return [...new Set(models)]
}

export async function seekApproval({ approve }: RunOptions, plan: RunPlan): Promise<void> {
  if (!approve) return
  try {
    // A copy, so that what runs is what was shown.
    if ((await approve(structuredClone(plan))) === true) return
  } catch (cause) {
    throw cordonError('not-approved', `The run was not approved: ${messageOf(cause)}`, { cause })
  }
  throw cordonError('not-approved', 'The run was not approved.')
}

export function requireLayers({ sandbox }: RunOptions, layers: ContainmentLayer[]): void {
  const missing = ALL_LAYERS.filter((layer) => !layers.includes(layer))
  if (!sandbox?.requireAllLayers || missing.length === 0) return
  const fix =
    process.platform === 'linux' ? 'Install bubblewrap, and let it make user namespaces.' : 'Only Linux has them all.'
  throw cordonError(
    'containment-unavailable',
    `Every containment layer is required, and this machine lacks: ${missing.join(', ')}. ${fix}`,
  )
}
