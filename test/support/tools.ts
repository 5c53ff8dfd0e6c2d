import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const BIN = fileURLToPath(new URL('../third-party/node_modules/.bin', import.meta.url))

/** One of the agent CLIs that test/third-party pins. Tests never run one that the machine already had. */
export function toolPath(name: 'claude' | 'codex' | 'gemini') {
  const path = join(BIN, name)
  if (!existsSync(path))
    throw new Error(`${name} is not installed for the tests. Run: npm ci --prefix test/third-party`)
  return path
}

/** An environment built from nothing, in which the pinned CLIs come first on PATH. */
function cleanEnvironment(home: string): Record<string, string> {
  const path = [dirname(toolPath('claude')), dirname(process.execPath), '/usr/bin', '/bin']
  // Whatever a CLI leaves among its temporary files then goes with the test's home.
  const TMPDIR = join(home, 'tmp')
  mkdirSync(TMPDIR, { recursive: true })
  return { PATH: path.join(delimiter), HOME: home, TMPDIR }
}

/** An environment in which `claude` talks to the fake model at `url`, and to nothing else. */
export function claudeEnvironment(home: string, url: string): Record<string, string> {
  return {
    ...cleanEnvironment(home),
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'dummy-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
  }
}

/** The same for `codex`. What it would ask of its maker goes to the fake model as a proxy, which refuses it. */
export function codexEnvironment(home: string, url: string): Record<string, string> {
  return {
    ...cleanEnvironment(home),
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: 'dummy-key',
    HTTPS_PROXY: url,
    NO_PROXY: '127.0.0.1',
  }
}

/** An environment in which `gemini` talks to the fake model at `url`, and to nothing else. */
export function geminiEnvironment(home: string, url: string, settings = {}): Record<string, string> {
  const quiet = {
    privacy: { usageStatisticsEnabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    // Its default, `auto`, first asks a model which model to ask.
    model: { name: 'flash' },
  }
  mkdirSync(join(home, '.gemini'), { recursive: true })
  writeFileSync(join(home, '.gemini', 'settings.json'), JSON.stringify({ ...quiet, ...settings }))
  return { ...cleanEnvironment(home), GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'dummy-key' }
}
