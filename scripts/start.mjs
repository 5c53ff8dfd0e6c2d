// `npm start` rehearses the audit example on the sample project. `npm start -- <arguments>` is `cordon <arguments>`.
import { join } from 'node:path'
import { setUp } from './set-up.mjs'
import { ROOT } from './step.mjs'

await setUp()

if (process.argv.length > 2) {
  process.chdir(process.env.INIT_CWD ?? '.')
} else {
  process.chdir(join(ROOT, 'fixtures/sample-project'))
  process.argv.push('run', join(ROOT, 'fixtures/workflows/audit.js'), '--backend', 'rehearsal')
  process.on('exit', (status) => {
    if (status !== 0) return
    console.error('\nTo have real agents audit the sample project, with Claude Code installed and logged in:')
    console.error('  cd fixtures/sample-project && npm start -- run audit --backend claude')
  })
}

await import('../dist/cordon.js')
