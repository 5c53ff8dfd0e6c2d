import { delimiter } from 'node:path'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

// Where scripts/set-up-tests.mjs puts the programs that the machine lacked.
const programs = fileURLToPath(new URL('test/third-party/programs/path/bin', import.meta.url))

/** Left out of `npm run test:quick`: what needs a program that `npm test` installs, and what takes several seconds a file. */
const NOT_QUICK = [
  '{conformance,faults,mcp,package,soak,views,wall,worktree}/**',
  '{backends,cli}/*/**/*.test.ts',
  'authoring/script-types.test.ts',
  'backends/{docs,loading}.test.ts',
  'check/{command,examples}.test.ts',
  'cli/!(error-codes|reference).test.ts',
  'docs.test.ts',
  'journal/{attempts,inputs,kills,recheck,references,reuse}.test.ts',
  'run/{ignored,lock/cli,provider-faults,shortage,time,unmet-needs}.test.ts',
  'sandbox/{floods,hogs,lifetime,lying-process,watchdog}.test.ts',
  'tools/{hooks,instructions,mcp,places,rules}.test.ts',
  '**/*.fuzz.test.ts',
]

export default defineConfig(({ mode }) => ({
  test: {
    // The slow tests are commands of their own, in package.json.
    include: mode === 'slow' ? ['test/**/*.slow.ts'] : ['test/**/*.test.ts'],
    exclude: ['**/node_modules/**', ...(mode === 'quick' ? NOT_QUICK.map((pattern) => `test/${pattern}`) : [])],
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
