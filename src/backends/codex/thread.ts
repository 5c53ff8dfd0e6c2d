import type { AgentRequest } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import type { Config } from './messages.js'
import type { Rpc } from './rpc.js'

/** One retry is enough to learn the provider's Retry-After. Cordon calls it off, and the run backs off instead. */
const FEW_RETRIES = { request_max_retries: 0, stream_max_retries: 1 }

export interface Thread {
  id: string
  model: string
  /** Variables that hold the model's key, which a command has no use for. */
  keyNames: string[]
}

/** The settings that choose the provider. Codex lets nothing change the retries of its built-in ones. */
function providerSettings(config: Config, isLoggedIn: boolean, env: NodeJS.ProcessEnv): object {
  const name = config.model_provider ?? 'openai'
  const own = config.model_providers?.[name]
  if (own?.env_key && !env[own.env_key]) {
    const fix = 'Set it, and list it under "agentEnv" in Cordon\'s settings'
    throw new AgentError('auth', `Codex's provider "${name}" takes its key from ${own.env_key}. ${fix}.`)
  }
  if (own && name !== 'amazon-bedrock') return { model_providers: { [name]: FEW_RETRIES } }
  if (name !== 'openai' || (isLoggedIn && !env.CODEX_API_KEY)) return {}
  const key = ['CODEX_API_KEY', 'OPENAI_API_KEY'].find((variable) => env[variable])
  if (!key) throw new AgentError('auth', 'Codex is not logged in. Run "codex login", or set OPENAI_API_KEY.')
  const byKey = {
    name: 'OpenAI',
    base_url: config.openai_base_url || env.OPENAI_BASE_URL || 'https://api.openai.com/v1',
    env_key: key,
    env_http_headers: { 'OpenAI-Organization': 'OPENAI_ORGANIZATION', 'OpenAI-Project': 'OPENAI_PROJECT' },
    ...FEW_RETRIES,
  }
  return { model_provider: 'cordon-openai', model_providers: { 'cordon-openai': byKey } }
}

/** Opens a conversation in which Codex has no machine to act on, only the tools that Cordon lends it. */
export async function startThread(
  rpc: Rpc,
  request: AgentRequest,
  lent: { env: NodeJS.ProcessEnv; instructions: string; tools: object[]; searches: boolean },
): Promise<Thread> {
  await rpc.call('initialize', {
    clientInfo: { name: 'cordon', version: '1' },
    capabilities: { experimentalApi: true },
  })
  rpc.notify('initialized')
  const [{ config }, { account }, skills] = await Promise.all([
    rpc.call<{ config: Config }>('config/read', {}),
    rpc.call<{ account: object | null }>('account/read', {}),
    rpc.call<{ data: { skills: { path: string }[] }[] }>('skills/list', {}),
  ])
  const off = { enabled: false }
  const { thread, model } = await rpc.call<{ thread: { id: string; environments?: unknown[] }; model: string }>(
    'thread/start',
    {
      model: request.model,
      ephemeral: true,
      // They tell a response's usage before its tools have answered, in time for a cap to stop the next. And only they
      // show a call of a tool that the agent lacks.
      experimentalRawEvents: true,
      environments: [],
      sandbox: 'read-only',
      approvalPolicy: 'never',
      developerInstructions: lent.instructions,
      dynamicTools: lent.tools,
      config: {
        ...providerSettings(config, account !== null, lent.env),
        web_search: lent.searches ? 'live' : 'disabled',
        mcp_servers: Object.fromEntries(Object.keys(config.mcp_servers ?? {}).map((name) => [name, off])),
        // Or `$name` in a prompt would pull in that skill's file.
        'skills.config': skills.data.flatMap((found) => found.skills.map(({ path }) => ({ path, ...off }))),
      },
    },
  )
  // The field is experimental, and the whole policy rests on it.
  if (thread.environments?.length !== 0) {
    throw new AgentError('setup', 'This version of codex keeps its own access to the machine. Install a tested one.')
  }
  const ownKeys = Object.values(config.model_providers ?? {}).flatMap((provider) => provider.env_key ?? [])
  const usual = ['CODEX_API_KEY', 'CODEX_ACCESS_TOKEN', 'OPENAI_API_KEY']
  return { id: thread.id, model, keyNames: [...usual, ...ownKeys] }
}
