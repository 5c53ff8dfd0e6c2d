// The ways to install that install.test.ts leaves out.
import { test } from 'vitest'
import { expectCliAndLibraryToRun, INSTALLING, packForTests } from './user.js'

const { projectWith } = packForTests()

test.each([
  ['tarball', 20],
  ['tarball', 22],
  ['git', 20],
])(
  'from %s on Node.js %i with its own npm, the CLI and the library run a script',
  INSTALLING,
  async (source, major) => {
    await expectCliAndLibraryToRun(await projectWith(source, major), major)
  },
)
