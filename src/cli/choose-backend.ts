import { BACKEND_NAMES, type BackendName, detectBackends } from '../backends/registry.js'
import { CordonError } from '../contract/errors.js'
import { printableLine } from '../contract/text.js'
import { askKey } from './ask.js'
import { hasTerminal, tell } from './output.js'

/** For when nothing names a back end: a person picks one, or the run is refused. What is installed is never taken as a choice. */
export async function chooseBackend(cwd: string, ask = hasTerminal()): Promise<BackendName> {
  const found = detectBackends(cwd).filter(({ available }) => available)
  if (!ask) {
    throw new CordonError(
      'no-backend',
      `No back end is chosen. Name one with --backend or CORDON_BACKEND: ${BACKEND_NAMES.join(', ')}. ` +
        `Ready here: ${found.map(({ name }) => name).join(', ')}.`,
    )
  }
  tell('No back end is chosen. `cordon config backend=<name>` keeps a choice.')
  for (const [at, { name, detail }] of found.entries()) tell(`  ${at + 1}  ${name.padEnd(10)} ${printableLine(detail)}`)
  return askKey('Which one?', Object.fromEntries(found.map(({ name }, at) => [at + 1, name])))
}
