import { execFileSync } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { devNull, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { findPrograms } from '../common/programs.js'

/** The folders of one case. */
export interface CaseFolders {
  cwd: string
  stateDir: string
}

/** Lends `use` fresh folders, and removes them afterwards. */
export async function withFolders<Value>(use: (folders: CaseFolders) => Promise<Value>): Promise<Value> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-case-')))
  try {
    const folders = { cwd: join(root, 'project'), stateDir: join(root, 'state') }
    for (const folder of Object.values(folders)) mkdirSync(folder)
    return await use(folders)
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 })
  }
}

export function writeFiles(cwd: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    const path = join(cwd, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
}

/** Leaves `main` empty, so that a worktree made from the default branch has none of the files. */
export function commitOnFeatureBranch(cwd: string): void {
  const program = findPrograms('git', cwd)[0] ?? 'git'
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const author = ['-c', 'user.name=Conformance suite', '-c', 'user.email=suite@example.invalid']
  const git = (...args: string[]): unknown => execFileSync(program, [...author, ...args], { cwd, env, stdio: 'pipe' })
  git('init', '--initial-branch=main')
  git('commit', '--allow-empty', '--message=Start')
  git('checkout', '-b', 'feature')
  git('add', '--all')
  git('commit', '--message=Add the files')
}

/** Ends each `.jsonl` file with half a line, as a crash in the middle of a write would. */
export function tearJournals(stateDir: string): void {
  for (const path of globSync('**/*.jsonl', { cwd: stateDir, absolute: true, dot: true })) {
    const line = readFileSync(path, 'utf8').trimEnd().split('\n').at(-1) ?? ''
    appendFileSync(path, line.slice(0, line.length / 2))
  }
}
