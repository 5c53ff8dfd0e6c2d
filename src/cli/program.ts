import { readFileSync } from 'node:fs'
import { Command } from 'commander'
import { CordonError } from '../contract/errors.js'
import { packagePath } from '../contract/package-root.js'
import { printable } from '../contract/text.js'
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
import { exitWhenFlushed, guardOutput, reportFault } from './exit.js'
import { hasTerminal } from './output.js'

/** With `--json`, these print one outcome however they end. */
const PRINTS_AN_OUTCOME = new Set(['run', 'resume', 'write', 'wait'])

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

/**
 * Runs one command and ends the process. An action throws a `CordonError` to refuse, or sets `process.exitCode`.
 * Its promise must not settle until its work is over.
 */
export async function runProgram(argv: string[], spare: Spare | undefined): Promise<never> {
  adoptSpare(spare)
  guardOutput()
  process.on('uncaughtException', (thrown) => process.exit(reportFault(thrown, {})))
  const manifest: { description: string; version: string } = JSON.parse(
    readFileSync(packagePath('package.json'), 'utf8'),
  )
  const program = new Command('cordon')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', '\nTry one with no model: cordon run audit --backend rehearsal')
    .hook('preAction', requireWorkingFolder)
    .configureOutput({ outputError: (text, write) => write(usageFault(text)) })
  addCommands(program)
  try {
    if (argv.length === 0 && hasTerminal()) await (await import('./prompt/prompt.js')).runPrompt()
    else await program.parseAsync(argv, { from: 'user' })
  } catch (thrown) {
    const asked = { json: argv.includes('--json'), events: argv.includes('--events') }
    process.exitCode = reportFault(thrown, PRINTS_AN_OUTCOME.has(argv[0] ?? '') ? asked : {})
  }
  return exitWhenFlushed()
}

function usageFault(commandersText: string): string {
  const text = commandersText
    .replace(/^error: /, '')
    .replace(/^missing required argument .*/, '$&. --help shows what to give.')
  return `cordon: ${printable(text)}`
}

function requireWorkingFolder(): void {
  try {
    process.cwd()
  } catch {
    throw new CordonError('file-not-found', 'The working folder no longer exists. Change to one that does.')
  }
}
