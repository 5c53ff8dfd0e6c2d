// npm run test:guards [-- text]. Takes out each guard of guards.json in turn, in a copy of the project, and expects its test to fail.
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join, relative } from 'node:path'
import { ROOT } from '../../scripts/step.mjs'

const [wanted = ''] = process.argv.slice(2)
const guards = JSON.parse(readFileSync(join(ROOT, 'test/guards/guards.json'), 'utf8')).filter(({ file, find }) =>
  `${file} ${find}`.includes(wanted),
)
const copy = mkdtempSync(join(tmpdir(), 'cordon-guards-'))
process.on('exit', () => rmSync(copy, { recursive: true, force: true }))

function copyProject() {
  const installed = []
  const filter = (path) => {
    const isInstalled = ['node_modules', 'programs'].includes(basename(path))
    if (isInstalled) installed.push(path)
    return !isInstalled && basename(path) !== '.git'
  }
  cpSync(ROOT, copy, { recursive: true, filter })
  for (const path of installed) symlinkSync(realpathSync(path), join(copy, relative(ROOT, path)))
}

const build = () => execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { cwd: copy, stdio: 'ignore' })

function tally({ test, title = '' }) {
  const flags = ['--bail=1', '--testTimeout=45000', '--reporter=json', '--outputFile=report.json', `-t=${title || '.'}`]
  spawnSync(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', test, ...flags], { cwd: copy })
  const { numPassedTests, numFailedTests } = JSON.parse(readFileSync(join(copy, 'report.json'), 'utf8'))
  rmSync(join(copy, 'report.json'))
  return { passed: numPassedTests, failed: numFailedTests }
}

function tallyWithout(guard) {
  const file = join(copy, guard.file)
  const source = readFileSync(file, 'utf8')
  writeFileSync(file, source.split(guard.find).join(guard.replace))
  build()
  const result = tally(guard)
  writeFileSync(file, source)
  return result
}

copyProject()
build()
// A test that fails anyway would prove nothing.
const nameOf = ({ test, title }) => `${test} ${title ?? ''}`
const tests = new Map(guards.map((guard) => [nameOf(guard), guard]))
const before = new Map([...tests].map(([name, guard]) => [name, tally(guard)]))

let missed = 0
for (const guard of guards) {
  const { passed, failed } = before.get(nameOf(guard))
  const verdict = failed > 0 || passed === 0 ? 'BROKEN' : tallyWithout(guard).failed > 0 ? 'caught' : 'MISSED'
  if (verdict !== 'caught') missed++
  console.log(`${verdict}  ${guard.file}: ${guard.find.trim().split('\n')[0]}`)
}
console.log(`${guards.length - missed} of ${guards.length} removals made a test fail.`)
process.exitCode = missed === 0 && guards.length > 0 ? 0 : 1
