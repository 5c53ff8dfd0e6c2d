import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import { buildSync } from 'esbuild'
import { expect, onTestFinished } from 'vitest'
import type { CommandResult } from '../../src/wall/types.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { git, makeRepository, snapshot } from '../support/repository.js'
import { expectSound, makeHome, PATH } from './support.js'

/** The driver as one file, in a folder that any user can read. */
export function buildDriver() {
  const folder = tempDir()
  chmodSync(folder, 0o755)
  writeFiles(folder, {
    'package.json': JSON.stringify({ name: 'cordon', exports: { './package.json': './package.json' } }),
  })
  const outfile = join(folder, 'driver.mjs')
  const banner = { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url)" }
  buildSync({ entryPoints: ['test/wall/driver.ts'], bundle: true, platform: 'node', format: 'esm', outfile, banner })
  return outfile
}

export function startHost(
  command: string[],
  job: object,
  { HOME = makeHome(), ...more }: { HOME?: string; uid?: number; gid?: number; detached?: boolean } = {},
) {
  const [program, ...args] = command as [string]
  const places = { scratch: join(HOME, 'scratch'), keep: join(HOME, 'keep') }
  if (!existsSync(places.scratch)) writeFiles(places.scratch, { '.keep': '' })
  const child = spawn(program, [...args, JSON.stringify({ ...places, ...job })], {
    cwd: '/',
    env: { PATH, HOME, GIT_CONFIG_NOSYSTEM: '1' },
    ...more,
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  let [output, errors] = ['', '']
  child.stdout.on('data', (text) => (output += text))
  child.stderr.on('data', (text) => (errors += text))
  const closed = once(child, 'close')
  const results = async (): Promise<CommandResult[]> => {
    expect([(await closed)[0], errors]).toEqual([0, ''])
    return output
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  }
  return { child, closed, results }
}

/** Agents in several hosts commit at once, beside a user who edits and commits. Some run git through a script. */
export async function commitAtOnce(hosts: number, agentsEach: number, commits: number) {
  const { cwd } = makeRepository({ save: 'git add "$1" && git commit -qm "$1" -- "$1"\n', draft: '' })
  const driver = buildDriver()
  const names: string[] = []
  const lineFor = (name: string, agent: number) => {
    names.push(name)
    return `echo ${name} > ${name} && ${agent % 4 === 1 ? `sh save ${name}` : `git add ${name} && git commit -qm ${name} -- ${name}`}`
  }
  const times = <T>(length: number, make: (at: number) => T) => Array.from({ length }, (_, at) => make(at))
  const running = times(hosts, (host) => {
    const agents = times(agentsEach, (agent) => times(commits, (at) => lineFor(`agent-${host}-${agent}-${at}`, agent)))
    return startHost([process.execPath, driver], { cwd, agents }).results()
  })
  let isOver = false
  const all = Promise.all(running).finally(() => {
    isOver = true
  })
  const env = { PATH, HOME: makeHome() }
  const user = async () => {
    for (let at = 0; !isOver; at++) {
      const name = `user-${at}`
      for (const file of [name, 'draft']) writeFileSync(join(cwd, file), `${name}\n`)
      // As a person would, when git says that its lock is taken.
      while (!(await promisify(execFile)('sh', ['save', name], { cwd, env }).catch(() => false))) await setTimeout(20)
      names.push(name)
      await setTimeout(900)
    }
  }
  const [results] = await Promise.all([all, user()])
  expect(results.flat().filter(({ exitCode, notes }) => exitCode !== 0 || notes.length > 0)).toEqual([])
  expect(git(cwd, 'log', '--format=%s').split('\n').sort()).toEqual([...names, 'Change'].sort())
  expect(git(cwd, 'status', '--porcelain')).toBe('M draft')
  expect(snapshot(cwd)).toMatchObject(Object.fromEntries(names.map((name) => [name, `${name}\n`])))
  expectSound(cwd)
}

const FILES = Array.from({ length: 30 }, (_, at) => `f${at}`)

/** Kills a host that is rewriting and committing files, at each of these moments. */
export async function killAt(moments: (number | 'locked')[]) {
  const { cwd } = makeRepository(Object.fromEntries(FILES.map((name) => [name, 'first\n'.repeat(5000)])))
  const driver = buildDriver()
  const HOME = makeHome()
  const mark = `mark-${process.pid}-${Date.now()}`
  const line = `(exec -a ${mark} sleep 60) & word=$RANDOM; for f in f*; do yes $word | head -5000 > $f; done; git commit -qam $word`
  for (const moment of moments) {
    const { child, closed } = startHost(
      [process.execPath, driver],
      { cwd, agents: [Array(300).fill(line)] },
      { HOME, detached: true },
    )
    await once(child.stdout, 'data')
    if (moment !== 'locked') await setTimeout(moment)
    else while (!existsSync(join(cwd, '.git/packed-refs.lock'))) await setTimeout(1)
    process.kill(-(child.pid as number), 'SIGKILL')
    await closed
    const leftOver = async () => [
      ...['/dev/shm', join(HOME, '.cache/cordon/walls')]
        .filter(existsSync)
        .flatMap((folder) => readdirSync(folder).filter((name) => name.includes(`-${child.pid}-`))),
      ...(await promisify(execFile)('ps', ['-eo', 'args'])).stdout.split('\n').filter((args) => args.includes(mark)),
    ]
    await expect.poll(leftOver, { timeout: 30_000 }).toEqual([])
    expectSound(cwd)
    const files = snapshot(cwd)
    expect(Object.keys(files).sort()).toEqual([...FILES].sort())
    for (const text of Object.values(files)) expect(text).toBe(`${text.split('\n', 1)[0]}\n`.repeat(5000))
    git(cwd, 'commit', '-qam', 'Mine', '--allow-empty')
  }
}
