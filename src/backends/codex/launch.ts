import { mkdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { agentEnvironment } from '../../process/environment.js'
import { withPrivateFolder } from '../../process/scratch.js'
import { type AgentProcess, startProcess } from '../../process/start.js'
import type { CliOptions } from '../shared/program.js'

const VARIABLES = [
  ...['OPENAI_*', 'AZURE_OPENAI_*', 'CODEX_API_KEY', 'CODEX_ACCESS_TOKEN'],
  ...['CODEX_CA_CERTIFICATE', 'CODEX_SQLITE_HOME'],
]

/** Each would give an agent a tool, a helper or a wait that the policy and the run know nothing of. */
const FEATURES_OFF = [
  ...['shell_tool', 'shell_snapshot', 'view_image', 'image_generation', 'browser_use', 'computer_use', 'sleep_tool'],
  ...['apps', 'plugins', 'hooks', 'tool_suggest', 'memories', 'goals', 'multi_agent_v2'],
  'unbounded_connection_retries',
]

const SETTINGS = [
  ...FEATURES_OFF.map((feature) => `features.${feature}=false`),
  ...['agents.enabled=false', 'tools.experimental_request_user_input.enabled=false', 'notify=[]'],
  ...['skills.include_instructions=false', 'skills.bundled.enabled=false', 'project_doc_max_bytes=0'],
  // They would tell the model that it cannot write, when Cordon's tools may.
  'include_permissions_instructions=false',
]

/** Its log is the only place where Codex tells the provider's Retry-After. */
const LOGGING = { RUST_LOG: 'off,codex_core::responses_retry=warn', LOG_FORMAT: 'json' }

export interface AppServer {
  process: AgentProcess
  env: NodeJS.ProcessEnv
  /** For its commands' temporary files. It goes when the process does. */
  scratch: string
  /** How long Codex meant to wait before its latest retry. */
  retryDelayMs(): number | undefined
}

/** Starts Codex in an empty folder, so that it finds none of the project's configuration. */
export function startServer(program: string, cwd: string, options: CliOptions): AppServer {
  const { env: operator = process.env, passEnv = [] } = options
  const home = operator.CODEX_HOME ? resolve(operator.CODEX_HOME) : undefined
  const env = { ...agentEnvironment(cwd, [...VARIABLES, ...passEnv], operator), ...LOGGING, CODEX_HOME: home }
  const args = ['app-server', ...SETTINGS.map((setting) => `--config=${setting}`)]
  let scratch = ''
  const server = withPrivateFolder((folder) => {
    scratch = join(folder, 'tmp')
    mkdirSync(scratch)
    return startProcess(program, args, { cwd: folder, env, privateFolder: folder })
  })
  let delayMs: number | undefined
  server.stderr.on('data', (text: string) => {
    for (const [, amount, unit] of text.matchAll(/"delay":"([\d.]+)(s|ms)"/g)) {
      delayMs = Math.ceil(Number(amount) * (unit === 's' ? 1000 : 1))
    }
  })
  return { process: server, env, scratch, retryDelayMs: () => delayMs }
}
