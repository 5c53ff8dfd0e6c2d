import { expect, test } from 'vitest'
import { writeFiles } from '../support/cli.js'
import { makeRepository } from '../support/repository.js'
import { read, wallAt } from './support.js'

test('hides secrets, and writes the rest back', async () => {
  const { cwd } = makeRepository({ 'a.txt': 'a', 'x.key': 'committed' })
  writeFiles(cwd, { '.env': 'MARKER', 'x.key': 'MARKER' })
  const { run } = wallAt(cwd)
  const result = await run(
    'cat .env x.key; git status -s; git log --oneline; echo b > a.txt; echo c > CLAUDE.md; echo hi >/dev/stderr',
  )
  expect(result.output).not.toContain('MARKER')
  expect(read(cwd, 'a.txt')).toBe('b\n')
})
