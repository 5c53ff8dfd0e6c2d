import { existsSync } from 'node:fs'
import type { Command } from 'commander'
import {
  type ArgsFlags,
  addArgsFlags,
  addDriveFlags,
  addDryRunFlag,
  addLockedFlag,
  addReuseFlag,
  addRunFlags,
  type DriveFlags,
  isPolicyFlag,
  type RunFlags,
} from '../../operator/run-flags.js'
import type { LockFlags } from '../lock/write.js'

/** The flags that `run` and `resume` share. */
export const addStartFlags = (command: Command): Command =>
  addRunFlags(addDriveFlags(addLockedFlag(addArgsFlags(addDryRunFlag(addReuseFlag(command))))))

export function addRunCommand(program: Command): void {
  const command = program
    .command('run')
    .description('run a workflow script')
    .argument('<file|name>', 'a script, or a saved workflow as name or /name')
    .argument('[text...]', 'free text, which the script gets as args')
  addStartFlags(command).action(runByName)
}

/** Runs a file or a saved workflow to its end. */
async function runByName(
  target: string,
  words: string[],
  flags: ArgsFlags & RunFlags & DriveFlags & { dryRun?: boolean },
): Promise<void> {
  const [{ argsNotices, readArgs }, { driveRun }, { setUpRun }, { findFileOrWorkflow }] = await Promise.all([
    import('../args.js'),
    import('../drive.js'),
    import('../../operator/run-setup.js'),
    import('../../workspace/workflows.js'),
  ])
  // "/name some text", quoted whole, as it is typed in Claude Code.
  const [, name = target, text] = (existsSync(target) ? null : /^(\/[^\s/]+)\s+(\S.*)$/s.exec(target)) ?? []
  const { script, notices } = await findFileOrWorkflow(name, process.cwd())
  const args = await readArgs(flags, text === undefined ? words : [text, ...words])
  const setup = await setUpRun(flags)
  setup.options.args = args
  setup.notices.push(...notices, ...argsNotices(args, text !== undefined || words.length > 0, script.source))
  if (flags.reuse === 'independent') setup.notices.push('--reuse independent has no effect on a new run.')
  if (flags.dryRun) await (await import('../stored/dry-run.js')).showDryRun(script, setup, flags)
  else await driveRun(script, setup, flags)
}

const SHARED_WITH_RUN = /^(strict|expect|concurrency|max-|timeout|wait-for|limit)/

export function addLockCommand(program: Command): void {
  const command = program
    .command('lock')
    .description('pin a reviewed script, with its policy and limits, in a file to commit')
    .argument('<file|name>', 'a script, or a saved workflow')
    .requiredOption('--out <file>', 'where to write the lock')
    .option('-y, --yes', 'write it without asking')
  for (const option of addRunFlags(program.createCommand()).options)
    if (isPolicyFlag(option) || SHARED_WITH_RUN.test(option.name())) command.addOption(option)
  command.action(async (name: string, flags: LockFlags) => (await import('../lock/write.js')).writeLock(name, flags))
}
