import type { Command } from 'commander'
import type { LockFlags } from '../lock/write.js'
import { addRunFlags } from '../run-flags.js'

const SHARED_WITH_RUN = /^(allow|deny|trust|add-dir|strict|expect|concurrency|max-|timeout|wait-for|limit)/

export function addLockCommand(program: Command): void {
  const command = program
    .command('lock')
    .description('pin a reviewed script, with its policy and limits, in a file to commit')
    .argument('<file|name>', 'a script, or a saved workflow')
    .requiredOption('--out <file>', 'where to write the lock')
    .option('-y, --yes', 'write it without asking')
  for (const option of addRunFlags(program.createCommand()).options)
    if (SHARED_WITH_RUN.test(option.name())) command.addOption(option)
  command.action(async (name: string, flags: LockFlags) => (await import('../lock/write.js')).writeLock(name, flags))
}
