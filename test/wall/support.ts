import { randomUUID } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { hostGuard } from '../../src/policy/hosts.js'
import { pathGuard } from '../../src/policy/path-guard.js'
import { parseRule } from '../../src/policy/rules.js'
import type { WallOptions } from '../../src/wall/types.js'
import { openWall } from '../../src/wall/wall.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { git, snapshot } from '../support/repository.js'

export const GIT_USER = '[user]\nname = Wall User\nemail = wall@example.invalid\n'

/** The system's folders and those of the programs that the tests need, and none of the home folder of whoever runs them. */
export const PATH = [
  dirname(process.execPath),
  '/usr/local/bin',
  '/usr/bin',
  '/bin',
  join(process.cwd(), 'test/third-party/programs/path/bin'),
].join(':')

export function makeHome(files = {}) {
  const home = tempDir()
  writeFiles(home, { '.gitconfig': GIT_USER, ...files })
  return home
}

type Given = Partial<Omit<WallOptions, 'hosts'>> & {
  deny?: string[]
  allowed?: string[]
  hosts?: string[]
  hostGuard?: WallOptions['hosts']
}

/** A real wall, closed when the test ends. */
export function wallAt(cwd: string, { deny = [], allowed, hosts, hostGuard: guard, env, ...rest }: Given = {}) {
  const notices: string[] = []
  const options: WallOptions = {
    cwd,
    writes: 'project',
    paths: pathGuard(cwd, { deny: deny.map((rule) => parseRule(rule)), allowed }),
    pathsKey: JSON.stringify([deny, allowed]),
    hosts: guard ?? hostGuard({ allow: 'read', network: false, hosts } as never),
    env: { PATH, GIT_CONFIG_NOSYSTEM: '1', HOME: env?.HOME ?? makeHome(), ...env },
    scratch: rest.scratch ?? tempDir(),
    keep: join(tempDir(), randomUUID()),
    notice: (message) => notices.push(message),
    ...rest,
  }
  const wall = openWall(options)
  onTestFinished(() => wall.close())
  const run = (line: string, timeoutMs = 30_000, signal = new AbortController().signal) =>
    wall.run({ line, timeoutMs, signal })
  /** Runs a command that must succeed with nothing stopped, and gives its output. */
  const ok = async (line: string) => {
    const result = await run(line)
    if (result.exitCode !== 0 || result.blocks.length + result.notes.length > 0)
      throw new Error(`${line}: ${JSON.stringify(result)}`)
    return result.output.trim()
  }
  return { ...options, wall, run, ok, notices }
}

export const read = (...path: string[]) => readFileSync(join(...path), 'utf8')

export const blocked = ({ blocks }: { blocks: { what: string }[] }) => blocks.map(({ what }) => what).sort()

/** The repository passes git's own check, and holds no lock or staging folder. */
export function expectSound(cwd: string) {
  git(cwd, 'fsck', '--strict')
  expect(Object.keys(snapshot(join(cwd, '.git'))).filter((name) => /\.lock$|\.cordon-/.test(name))).toEqual([])
}

/** All that has been kept, as if by one command. */
export const kept = (keep: string): Record<string, string> =>
  Object.assign({}, ...readdirSync(keep).map((name) => snapshot(join(keep, name))))

/** Runs `first`, lets `act` happen on the host while the command waits, and runs `then`. */
export async function meanwhile(
  { run, scratch }: ReturnType<typeof wallAt>,
  first: string,
  then: string,
  act: () => void,
) {
  const running = run(`${first}; touch ${scratch}/waiting; until [ -e ${scratch}/go ]; do sleep 0.02; done; ${then}`)
  await expect.poll(() => existsSync(join(scratch, 'waiting')), { timeout: 30_000 }).toBe(true)
  act()
  writeFiles(scratch, { go: '' })
  return running
}
