import { chmodSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { tempDir, writeFiles } from '../support/cli.js'
import { git } from '../support/repository.js'

/** A program that leaves a mark when it runs. */
export function tripwire(folder = tempDir(), name = 'program') {
  const mark = join(tempDir(), 'ran')
  writeFiles(folder, { [name]: `#!/bin/sh\necho ran > ${mark}\n` })
  chmodSync(join(folder, name), 0o755)
  return { program: join(folder, name), ran: () => existsSync(mark) }
}

export function namePrograms(cwd: string, program: string) {
  const keys = [
    'core.fsmonitor',
    'filter.x.clean',
    'filter.x.smudge',
    'diff.external',
    'diff.x.textconv',
    'merge.x.driver',
  ]
  for (const key of keys) git(cwd, 'config', key, program)
}
