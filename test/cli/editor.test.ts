import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { editScript } from '../../src/cli/editor.js'
import { tempDir } from '../support/cli.js'

test('an edit that cannot be stored stays where the editor saved it', async () => {
  const temporary = tempDir()
  onTestFinished(() => void vi.unstubAllEnvs())
  vi.stubEnv('TMPDIR', temporary)
  vi.stubEnv('CORDON_HOME', '/dev/null/state')
  vi.stubEnv('VISUAL', 'echo edited >')
  await expect(editScript({ source: 'return 1', filename: 'flow.js' })).rejects.toMatchObject({
    code: 'file-unwritable',
  })
  const [folder] = readdirSync(temporary)
  expect(readFileSync(join(temporary, folder, 'workflow.js'), 'utf8')).toBe('edited\n')
})
