import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { packagePath } from '../../src/common/locations.js'
import { cliWorld, writeFiles } from '../support/cli.js'
import { commit, git, snapshot } from '../support/repository.js'

const AT_ONCE = 4

/** Runs the shipped example over `size` files, kills it half-way through the edits, resumes it and applies it. */
export async function migrate(size: number, timeout: number) {
  const sources = (keyword: string) =>
    Object.fromEntries(
      Array.from({ length: size }, (_, at) => {
        const text = `// é ${at}\n${keyword} value = ${at}\n`
        return [`src/${at % 7}/file-${at}.js`, at % 5 === 0 ? `\ufeff${text.replaceAll('\n', '\r\n')}` : text]
      }),
    )
  const files = Object.keys(sources('var'))
  const world = cliWorld(sources('var'))
  git(world.project, 'init', '-q')
  commit(world.project)
  writeFiles(world.root, { edits: '' })
  const env = { EDIT_LOG: join(world.root, 'edits') }
  const edits = () => readFileSync(env.EDIT_LOG, 'utf8').split('\n').slice(0, -1)
  const agent = `"${process.execPath}" "${packagePath('test/worktree/migration-agent.mjs')}"`

  const killed = world.start(
    [
      ...['run', packagePath('fixtures/workflows/migrate.js'), '--yes', '--backend', 'command', '--command', agent],
      ...['--allow', 'write', '--concurrency', `${AT_ONCE}`, '--args', JSON.stringify({ files, maxFiles: size })],
    ],
    { env: { ...env, HOLD_AFTER: `${size / 2}` }, input: '' },
  )
  await vi.waitFor(() => expect(edits(), killed.output.stderr).toHaveLength(size / 2 + AT_ONCE), {
    timeout,
    interval: 200,
  })
  killed.child.kill('SIGKILL')
  await killed.done

  const resumed = await world.run(['resume', 'last', '--yes', '--json'], { env })
  const agents = { total: 2 * size, reused: 1.5 * size, live: size / 2, failed: 0 }
  expect(JSON.parse(resumed.stdout)).toMatchObject({ status: 'completed', agents, result: { failed: [] } })
  expect(edits()).toHaveLength(size + AT_ONCE)
  expect(git(world.project, 'status', '--porcelain')).toBe('')
  const checkouts = readdirSync(join(world.env.XDG_CACHE_HOME as string, 'cordon/worktrees'))
  expect(checkouts.filter((name) => name.includes(`-${killed.child.pid}-`))).toEqual([])

  writeFiles(join(world.root, 'expected'), sources('const'))
  for (const said of ['applied', 'already applied']) {
    const stdout = expect.stringContaining(`: ${size} ${said}.`)
    expect(await world.run(['apply', 'last'])).toMatchObject({ status: 0, stdout })
    expect(snapshot(world.project)).toEqual(snapshot(join(world.root, 'expected')))
  }
}
