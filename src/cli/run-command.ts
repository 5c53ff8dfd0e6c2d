import { readFileSync } from 'node:fs'
import { Command } from 'commander'
import { packagePath } from '../common/locations.js'
import { printable } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { exitWhenFlushed, guardOutput, reportFault } from '../operator/exit.js'

/** With `--json`, these print one outcome however they end. */
const PRINTS_AN_OUTCOME = new Set(['run', 'resume', 'write', 'wait'])

/**
 * Runs one command and ends the process. An action throws a `CordonError` to refuse, or sets `process.exitCode`.
 * Its promise must not settle until its work is over. `instead` runs in place of a command.
 */
export async function runCommand(
  argv: string[],
  addCommands: (program: Command) => void,
  instead?: () => Promise<void>,
): Promise<never> {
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
    await (instead?.() ?? program.parseAsync(argv, { from: 'user' }))
  } catch (thrown) {
    const asked = { json: argv.includes('--json'), events: argv.includes('--events') }
    process.exitCode = reportFault(thrown, PRINTS_AN_OUTCOME.has(argv[0] ?? '') ? asked : {})
  }
  return exitWhenFlushed()
}

function usageFault(commandersText: string): string {
  const text = commandersText
    .replace(/^error: /, '')
    .replace(/^(missing required argument|required option) .*/, '$&. --help shows what to give.')
    .replace(/^unknown command .*(?=\n$)/, '$&. `cordon --help` lists them.')
  return `cordon: ${printable(text)}`
}

function requireWorkingFolder(): void {
  try {
    process.cwd()
  } catch {
    throw cordonError('file-not-found', 'The working folder no longer exists. Change to one that does.')
  }
}
