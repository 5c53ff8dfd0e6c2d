// How soon a worktree is ready: from a call's `agent-queued` to its `try-started`, in a real run.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { runWorkflow } from '../../dist/index.js'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'

function fill(top, folders, files) {
  for (let at = 0; at < folders; at++) {
    const folder = join(top, `part-${at}`)
    mkdirSync(folder, { recursive: true })
    for (let file = 0; file < files; file++) writeFileSync(join(folder, `file-${file}.js`), `${at} ${file}\n`)
  }
}

export async function measure(rounds = 9) {
  const { folder, env } = scratch()
  const git = (...args) => execFileSync('git', args, { cwd: folder, env, stdio: 'ignore' })
  fill(join(folder, 'src'), 400, 50)
  fill(join(folder, 'node_modules'), 1000, 20)
  writeFileSync(join(folder, '.gitignore'), 'node_modules\n')
  git('init')
  git('add', '.')
  git('-c', 'gc.auto=0', '-c', 'user.name=A', '-c', 'user.email=a@example.invalid', 'commit', '-m', 'A')
  git('gc')

  // Both kinds of checkout go to one file system.
  let beside
  function plain() {
    const began = performance.now()
    git('worktree', 'add', '--detach', beside)
    const ms = performance.now() - began
    rmSync(beside, { recursive: true })
    git('worktree', 'prune')
    return ms
  }

  function backend({ cwd }) {
    beside ??= `${dirname(cwd)}-plain`
    assert.ok(lstatSync(join(cwd, 'node_modules/part-999')).isSymbolicLink(), 'The dependencies are not copied.')
    return { text: readFileSync(join(cwd, 'node_modules/part-999/file-19.js'), 'utf8') }
  }

  async function cordon() {
    const at = {}
    const onEvent = (event) => Object.assign(at, { [event.type]: event.at })
    const options = { cwd: folder, backend, onEvent, inheritSettings: false, policy: { allow: 'write' } }
    const { result } = await runWorkflow("return agent('Go', { isolation: 'worktree' })", options)
    assert.equal(result, '999 19\n')
    return at['try-started'] - at['agent-queued']
  }

  const times = await interleave({ cordon, plain }, { rounds, warmUps: 1 })
  table(
    ['ms', 'Cordon', '`git worktree add`', 'Cordon to that'],
    [
      [
        '20,000 files, and 20,000 more in 1,000 packages',
        spread(times.cordon),
        spread(times.plain),
        judged(median(times.cordon) / median(times.plain), { atMost: 1.5 }),
      ],
    ],
  )
}
