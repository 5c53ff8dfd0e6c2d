import type { Command } from 'commander'
import { adoptSpare, type Spare } from '../sandbox/spare.js'
import { addApplyCommand } from './commands/apply.js'
import { addCheckCommand } from './commands/check.js'
import { addConfigCommand } from './commands/config.js'
import { addConformanceCommand } from './commands/conformance.js'
import { addDiffCommand } from './commands/diff.js'
import { addListCommand } from './commands/list.js'
import { addLockCommand } from './commands/lock.js'
import { addMcpCommand } from './commands/mcp.js'
import { addPruneCommand } from './commands/prune.js'
import { addResumeCommand } from './commands/resume.js'
import { addRunCommand } from './commands/run.js'
import { addRunsCommand } from './commands/runs.js'
import { addSaveCommand } from './commands/save.js'
import { addSetupCommand } from './commands/setup.js'
import { addShowCommand } from './commands/show.js'
import { addSteerCommands } from './commands/steer.js'
import { addUsageCommand } from './commands/usage.js'
import { addVerifyCommand } from './commands/verify.js'
import { addWatchCommands } from './commands/watch.js'
import { addWorkerCommand } from './commands/worker.js'
import { addWriteCommand } from './commands/write.js'
import { hasTerminal } from './output.js'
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
