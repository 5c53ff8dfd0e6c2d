// `cordon check` is built as a program of its own. V8 scans all of a file, and a check needs no back end, tool or wall.
import { addCheckCommand } from './commands/check.js'
import { runCommand } from './run-command.js'

export const runCheck = (argv: string[]): Promise<never> => runCommand(argv, addCheckCommand)
