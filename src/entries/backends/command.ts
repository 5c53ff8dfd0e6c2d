import { type CommandOptions, commandBackend as make } from '../../backends/command/index.js'
import { warnOfIgnoredOptions } from '../../common/ignored-options.js'
import type { Backend } from '../../contract/backend.js'
import { cordonError } from '../../contract/errors.js'

/**
 * Runs a shell command for each try: the request on its standard input, the answer on its output. An exit status
 * other than 0 fails that agent. Throws a `CordonError`, `invalid-options`, when there is no command.
 */
export function commandBackend(options: CommandOptions): Backend {
  warnOfIgnoredOptions('commandBackend', options, { command: true, json: true, env: true, models: true, efforts: true })
  if (typeof options?.command === 'string' && options.command.trim() !== '') return make(options)
  throw cordonError('invalid-options', "Give commandBackend a command: commandBackend({ command: './my-agent' }).")
}
