import { join } from 'node:path'
import { targetKey } from '../../check/target-key.js'
import { CordonError } from '../../contract/errors.js'
import type { RunStarted } from '../../contract/events.js'
import type { ScriptSource } from '../../contract/script.js'
import type { Approved } from '../../operator/approval.js'
import { confirm } from '../../operator/ask.js'
import { hasTerminal, tell, warn } from '../../operator/output.js'
import type { DriveFlags } from '../../operator/run-flags.js'
import type { RunSetup } from '../../operator/run-setup.js'
import { approvedPart } from '../../run/fingerprint.js'
import type { RunOptions, RunPlan } from '../../run/options.js'
import { planWorkflow } from '../../run/plan.js'
import { previewResume } from '../../run/preview.js'
import { renderPreview } from '../../views/text/preview.js'
import { sortKeys } from '../../workspace/approvals.js'
import { approveRun } from '../approve.js'
import { askingAsTheRunWould } from './dry-run.js'

/** Tells what a resume will cost. A person is then asked about that, or about the whole plan if it is no longer the one that ran. */
export async function approveResume(
  script: ScriptSource,
  given: RunOptions,
  setup: RunSetup,
  flags: DriveFlags,
): Promise<Approved> {
  if (given.backend.traits?.rehearsal) return { script }
  const started = setup.earlier as RunStarted
  const { runsDir, resume = '' } = setup.options
  const options = { ...given, filename: script.filename, runsDir, resume }
  const preview = await previewResume(script.source, { ...options, ...askingAsTheRunWould(flags) })
  for (const line of renderPreview(preview, 'brief')) tell(line)
  if (flags.yes || given.locked) return { script }
  // The run gives these too, but by then it is too late to say no.
  if (hasTerminal()) for (const warning of preview.warnings) warn(warning)

  const plan = await planWorkflow(script.source, options, { runDir: join(runsDir, resume), started })
  if (!isAsItRan(plan, started, setup)) return approveRun(script, given, setup)
  if (preview.rerun.length > 0 && hasTerminal() && !(await confirm('Resume?', given.signal)))
    throw new CordonError('not-approved', 'Not resumed, and nothing ran.')
  return { script, fingerprint: plan.fingerprint }
}

/** Args and limits do not count: only the operator can have changed them, and a higher cap is why many resume. */
function isAsItRan(plan: RunPlan, started: RunStarted, { backend }: RunSetup): boolean {
  const now = [
    plan.script.report.sha256,
    plan.children.map(({ target, report }) => [targetKey(target), report.sha256]),
    ...[plan.agentTypes.map((each) => approvedPart(each, plan.policy)), plan.cwd, plan.policy, backend],
  ]
  const then = [
    started.script.sha256,
    Object.entries(started.children).map(([key, { sha256 }]) => [key, sha256]),
    ...[
      started.agentTypes.map((each) => approvedPart(each, started.policy)),
      started.cwd,
      started.policy,
      Object(started.hostSettings).backend,
    ],
  ]
  return JSON.stringify(now, sortKeys) === JSON.stringify(then, sortKeys)
}
