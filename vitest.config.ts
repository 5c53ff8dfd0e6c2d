import { delimiter } from 'node:path'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

// Where scripts/set-up-tests.mjs puts the programs that the machine lacked.
const programs = fileURLToPath(new URL('test/third-party/programs/path/bin', import.meta.url))

export default defineConfig(({ mode }) => ({
  test: {
    // The slow tests are commands of their own, in package.json.
    include: mode === 'slow' ? ['test/**/*.slow.ts'] : ['test/**/*.test.ts'],
    // Tests start real processes, and no test measures speed: these only end a hang.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // One more than CI's cores, since many tests only wait.
    maxWorkers: 3,
    env: {
      PATH: [process.env.PATH, programs].join(delimiter),
      // A run inherits the user's deny rules and hooks, and no test may meet those of whoever runs it.
      CLAUDE_CONFIG_DIR: fileURLToPath(new URL('test/no-settings', import.meta.url)),
    },
  },
}))
