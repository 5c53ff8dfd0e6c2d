import { execFileSync } from 'node:child_process'
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { tempDir, writeFiles } from './cli.js'

export type Files = Record<string, string | Buffer>

/** Plain git, without the configuration of whoever runs the tests. */
export function git(cwd: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid']
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  return execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim()
}

export function commit(cwd: string, files: Files = {}) {
  writeFiles(cwd, files)
  git(cwd, 'add', '-A')
  git(cwd, 'commit', '-qm', 'Change', '--allow-empty')
  return git(cwd, 'rev-parse', 'HEAD')
}

/** A repository with one commit of these files. */
export function makeRepository(files: Files, ...initFlags: string[]) {
  const cwd = tempDir()
  git(cwd, 'init', '-qb', 'main', ...initFlags)
  return { cwd, head: commit(cwd, files) }
}

/** Every file below `folder` but git's own: its bytes, its link's target, and whether it is executable. */
export function snapshot(folder: string, prefix = ''): Record<string, string> {
  const entries = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name)
    const stats = lstatSync(path)
    if (name === '.git') return []
    if (stats.isDirectory()) return Object.entries(snapshot(path, `${prefix}${name}/`))
    if (stats.isSymbolicLink()) return [[prefix + name, `link to ${readlinkSync(path)}`]]
    return [[prefix + name, (stats.mode & 0o100 ? 'executable ' : '') + readFileSync(path, 'latin1')]]
  })
  return Object.fromEntries(entries)
}
