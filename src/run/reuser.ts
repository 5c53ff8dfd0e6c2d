import type { History } from '../journal/history.js'
import { Replay } from '../journal/replay.js'
import type { RunContext } from './context.js'
import type { InputReuse } from './input-reuse.js'
import type { RunOptions, RunPlan } from './options.js'
import { reuseRule } from './settings.js'

/** What answers calls with saved results: by the order of calls, or by what agents saw. */
export interface Reuser {
  replay?: Replay
  inputs?: InputReuse
}

/** Loads what the rule in force needs, and gives what makes its reuser. */
export async function loadReuser(
  options: RunOptions,
  history: History | undefined,
): Promise<(run: RunContext, plan: RunPlan) => Reuser> {
  const rule = reuseRule(options, history?.latest.started)
  if (rule !== 'inputs' || !options.backend.traits?.describe)
    return (_run, plan) => ({ replay: history && Replay.of(history, plan, rule) })
  const { InputReuse } = await import('./input-reuse.js')
  return (run) => {
    run.tools.checksInputs = true
    return { inputs: new InputReuse(run, history) }
  }
}
