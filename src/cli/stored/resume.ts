import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { targetKey } from '../../check/target-key.js'
import { hasFile, readScriptFile } from '../../common/text-file.js'
import { cordonError } from '../../contract/errors.js'
import type { RunStarted } from '../../contract/events.js'
import type { ScriptSource } from '../../contract/script.js'
import { busy, liveOwner } from '../../journal/lock.js'
import { latestOpening, readStoredScript } from '../../journal/read.js'
import type { Approved } from '../../operator/approval.js'
import { confirm } from '../../operator/ask.js'
import { hasTerminal, tell, warn } from '../../operator/output.js'
import type { ArgsFlags, DriveFlags, RunFlags } from '../../operator/run-flags.js'
import { type RunSetup, setUpRun } from '../../operator/run-setup.js'
import { targetRun } from '../../operator/target-run.js'
import type { RunOptions, RunPlan } from '../../run/options.js'
import { approvedPart, planWorkflow } from '../../run/plan.js'
import { previewResume } from '../../run/preview.js'
import { renderPreview } from '../../views/text/preview.js'
import { sortKeys } from '../../workspace/approvals.js'
import { approveRun } from '../approve.js'
import { readArgs } from '../args.js'
import { driveRun } from '../drive.js'
import { askingAsTheRunWould, showDryRun } from './dry-run.js'

export interface ResumeFlags extends ArgsFlags, RunFlags, DriveFlags {
  script?: string
  rerun?: string[]
  dryRun?: boolean
  here?: boolean
}

export async function resumeRun(name: string, flags: ResumeFlags): Promise<void> {
  const { runId, runDir } = await targetRun(name)
  const owner = liveOwner(runDir)
  if (owner) throw busy(owner)
  const earlier = await latestOpening(runDir)
  const script =
    flags.script === undefined
      ? await readStoredScript(runDir, earlier.script)
      : await readScriptFile(resolve(flags.script))
  const args = await readArgs(flags)
  const cwd = flags.here || !existsSync(earlier.cwd) ? process.cwd() : earlier.cwd
  // A dry run calls no back end, so it must not ask for one that the run does not name.
  const lacksBackend = flags.dryRun && !flags.backend && !Object(earlier.hostSettings).backend
  const setup = await setUpRun(lacksBackend ? { ...flags, backend: 'rehearsal' } : flags, { earlier, cwd })
  Object.assign(setup.options, { resume: runId, args, rerun: flags.rerun })
  setup.storedChildren = flags.script === undefined
  if (cwd !== process.cwd()) setup.notices.push(`The run works on ${cwd}, not on this folder. --here changes that.`)
  if (flags.script === undefined && (await differsOnDisk(script, cwd))) {
    const file = resolve(cwd, script.filename)
    setup.notices.push(
      `${script.filename} has been edited, and the stored copy runs. For the edit, add --script ${file}`,
    )
  }
  const rehearsal = flags.backend ? flags.backend === 'rehearsal' : earlier.rehearsal && flags.command === undefined
  if (flags.dryRun) await showDryRun(script, setup, flags, rehearsal)
  else await driveRun(script, setup, flags, { approve: (options) => approveResume(script, options, setup, flags) })
}

/** Whoever fixes a script and then resumes expects the fix to run. */
async function differsOnDisk({ source, filename }: ScriptSource, cwd: string): Promise<boolean> {
  const file = resolve(cwd, filename)
  try {
    return hasFile(file) && (await readScriptFile(file)).source !== source
  } catch {
    return false
  }
}

/** Tells what a resume will cost. A person is then asked about that, or about the whole plan if it is no longer the one that ran. */
async function approveResume(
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
    throw cordonError('not-approved', 'Not resumed, and nothing ran.')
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
