import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { hasFile, readScriptFile } from '../../common/text-file.js'
import type { ScriptSource } from '../../contract/script.js'
import { busy, liveOwner } from '../../journal/lock.js'
import { latestOpening, readStoredScript } from '../../journal/read.js'
import type { ArgsFlags, DriveFlags, RunFlags } from '../../operator/run-flags.js'
import { setUpRun } from '../../operator/run-setup.js'
import { targetRun } from '../../operator/target-run.js'
import { readArgs } from '../args.js'
import { driveRun } from '../drive.js'
import { approveResume } from './approve-resume.js'
import { showDryRun } from './dry-run.js'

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

/** Whoever mends a script and then resumes expects the mend to run. */
async function differsOnDisk({ source, filename }: ScriptSource, cwd: string): Promise<boolean> {
  const file = resolve(cwd, filename)
  try {
    return hasFile(file) && (await readScriptFile(file)).source !== source
  } catch {
    return false
  }
}
