// `npm start` checks and rehearses the audit example on the sample project. `npm start -- <arguments>` is `cordon <arguments>`.
import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join, relative } from 'node:path'
import { setUp } from './set-up.mjs'
import { ROOT } from './step.mjs'

const PROJECT = join(ROOT, 'fixtures/sample-project')
const SCRIPT = '../workflows/audit.js'
const readerFolder = process.env.INIT_CWD ?? process.cwd()

await setUp()
if (process.argv.length > 2) process.chdir(readerFolder)
else await prepareTour()
await import('../dist/cordon.js')

async function prepareTour() {
  // These are there only after set-up.
  const { default: which } = await import('which')
  const { default: wrapAnsi } = await import('wrap-ansi')
  // The tour is for a person, even one who reads it in a log or a pager.
  for (const stream of [process.stdout, process.stderr])
    if (!stream.isTTY) Object.assign(stream, { isTTY: true, columns: 80 })
  const say = (line) => {
    const indent = /^ */.exec(line)[0]
    const rows = wrapAnsi(line, (process.stdout.columns || 80) - indent.length * 2).split('\n')
    console.log(indent + rows.join(`\n${indent}${indent}`))
  }
  process.chdir(PROJECT)

  say('1. `cordon check` reads a script without running it. Its report begins:\n')
  const options = { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }
  const check = spawnSync(process.execPath, [join(ROOT, 'dist/cordon.js'), 'check', SCRIPT], options)
  check.stdout.split('\n\n')[0].split('\n').forEach(say)
  if (check.status !== 0) process.exit(check.status ?? 1)

  say(
    "\n2. `cordon run --backend rehearsal` runs it in the sandbox, on the sample project's files. No model is called, so every finding is made up.\n",
  )
  const files = readdirSync('src')
    .sort()
    .map((name) => `src/${name}`)
  process.argv.push('run', SCRIPT, '--args', JSON.stringify({ files }), '--backend', 'rehearsal')

  const agent = ['claude', 'codex'].find((name) => which.sync(name, { nothrow: true }))
  const [advice, command] = agent
    ? [`have real agents audit it, read-only, on your ${agent} account. It asks first`, `run audit --backend ${agent}`]
    : ['see what one agent was asked, and what it answered', 'show last --agent 0']
  const path = relative(readerFolder, PROJECT)
  const quoted = /^[\w./-]*$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`
  process.on('exit', (status) => {
    if (status !== 0) return
    say(`\n3. Next, ${advice}:\n`)
    console.log(`  ${path && `cd ${quoted} && `}npm start -s -- ${command}`)
  })
}
