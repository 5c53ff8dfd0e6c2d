import type { Command } from 'commander'
import { printable, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { hasTerminal, printJson, tell } from '../../operator/output.js'
import {
  type ArgsFlags,
  addArgsFlags,
  addDriveFlags,
  addRunFlags,
  type DriveFlags,
  type RunFlags,
} from '../../operator/run-flags.js'
import type { Revision } from '../approve.js'

export function addWriteCommand(program: Command): void {
  const command = program
    .command('write')
    .description('have the back end write a workflow for a task, then run it')
    .argument('<task...>', 'what the workflow is to do')
  addRunFlags(addDriveFlags(addArgsFlags(command))).action(write)
}

async function write(words: string[], flags: ArgsFlags & RunFlags & DriveFlags): Promise<void> {
  let task = words.join(' ').trim()
  if (task === '') throw cordonError('usage', 'Say what the workflow is to do: cordon write "<task>".')
  if (flags.expectSha256)
    throw cordonError('usage', 'A script that is yet to be written has no hash. Drop --expect-sha256.')
  const [{ readArgs }, { driveRun }, { setUpRun }, { Drafter }, { readLine }] = await Promise.all([
    import('../args.js'),
    import('../drive.js'),
    import('../../operator/run-setup.js'),
    import('../write/drafter.js'),
    import('../prompt/line-input.js'),
  ])
  const args = await readArgs(flags)
  const setup = await setUpRun(flags)
  setup.options.args = args
  const drafter = new Drafter(setup)
  const script = await drafter.write(task)

  if (!flags.yes && !hasTerminal()) {
    tell('Nobody is here to approve it, so it did not run. Review it, then use `cordon run`.')
    if (flags.json) printJson(script)
    else process.stdout.write(process.stdout.isTTY ? printable(script.source) : script.source)
    return
  }
  const revision: Revision = {
    label: 'change the task',
    async revise(current) {
      const initial = printableLine(task, task.length * 8)
      const changed = (await readLine('Task: ', { initial }))?.text.trim()
      if (!changed || changed === initial) return current
      task = changed
      return drafter.write(task, { source: current.source, remarks: ['The task has changed to the one above.'] })
    },
  }
  await driveRun(script, setup, flags, { revision })
}
