import { homedir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { tempDir, writeFiles } from './cli.js'

const VARIABLES = /^(CLAUDE_|CORDON_(HOME|BACKEND|AGENT)|XDG_(CONFIG|STATE)_HOME|MAX_STRUCTURED)/

/** Gives this process a fresh home and a repository for one test. Paths in `files` start with `home/`, `project/` or `managed/`. */
export function workspace(files: Record<string, string | Buffer | object> = {}) {
  const root = tempDir()
  const texts = Object.entries(files).map(([path, content]) => [
    path,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
  ])
  writeFiles(root, { 'project/.git/HEAD': '', ...Object.fromEntries(texts) })
  for (const name of Object.keys(process.env)) if (VARIABLES.test(name)) vi.stubEnv(name, undefined)
  // The sandbox's runtime is installed once, for all tests.
  vi.stubEnv('XDG_CACHE_HOME', process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'))
  vi.stubEnv('HOME', join(root, 'home'))
  vi.stubEnv('XDG_CONFIG_HOME', join(root, 'home/.config'))
  onTestFinished(() => void vi.unstubAllEnvs())
  return { root, home: join(root, 'home'), project: join(root, 'project'), managed: join(root, 'managed') }
}

/** A script with this `meta.name`. */
export function workflowNamed(name: string, body = 'return 1') {
  return `export const meta = { name: ${JSON.stringify(name)}, description: 'For a test' }\n${body}\n`
}
