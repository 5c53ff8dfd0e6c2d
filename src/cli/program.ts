import type { Command } from 'commander'
import { hasTerminal } from '../operator/output.js'
import { adoptSpare, type Spare } from '../sandbox/spare.js'
import { addCheckCommand } from './commands/check.js'
import { addSteerCommands, addWatchCommands } from './commands/live.js'
import { addLockCommand, addRunCommand } from './commands/run.js'
import { addListCommand, addSaveCommand } from './commands/saved.js'
import { addConformanceCommand, addMcpCommand, addWorkerCommand } from './commands/serve.js'
import { addConfigCommand, addSetupCommand } from './commands/set-up.js'
import {
  addApplyCommand,
  addDiffCommand,
  addPruneCommand,
  addResumeCommand,
  addRunsCommand,
  addShowCommand,
  addUsageCommand,
  addVerifyCommand,
} from './commands/stored.js'
import { addWriteCommand } from './commands/write.js'
import { runCommand } from './run-command.js'

/** As help lists them. Each imports what is heavy only inside its action. */
const COMMANDS = {
  'Write and run:': [addRunCommand, addCheckCommand, addLockCommand, addWriteCommand, addListCommand, addSaveCommand],
  'Steer a live run:': [addWatchCommands, addSteerCommands],
  'Use stored runs:': [
    addResumeCommand,
    addRunsCommand,
    addShowCommand,
    addDiffCommand,
    addApplyCommand,
    addVerifyCommand,
    addUsageCommand,
    addPruneCommand,
  ],
  'Serve other programs:': [addMcpCommand, addWorkerCommand, addConformanceCommand],
  'Set up:': [addConfigCommand, addSetupCommand],
}

export function addCommands(program: Command): void {
  for (const [heading, adders] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading)
    for (const add of adders) add(program)
  }
  program.helpCommand(true)
}

export function runProgram(argv: string[], spare: Spare | undefined): Promise<never> {
  adoptSpare(spare)
  const prompt = async (): Promise<void> => (await import('./prompt/prompt.js')).runPrompt()
  return runCommand(argv, addCommands, argv.length === 0 && hasTerminal() ? prompt : undefined)
}
