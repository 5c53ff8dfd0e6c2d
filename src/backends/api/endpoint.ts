import { type CordonError, cordonError } from '../../contract/errors.js'
import type { ApiSettings } from '../config.js'

type Provider = NonNullable<ApiSettings['provider']>

/** Where requests go, and how they are signed. */
export interface Endpoint {
  provider: Provider
  baseUrl: string
  apiKey?: string
  /** Anthropic's other form of key, which gateways use. */
  authToken?: string
}

export type Env = Readonly<Record<string, string | undefined>>

const ANTHROPIC_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_BASE_URL']
const OPENAI_VARIABLES = ['OPENAI_API_KEY', 'OPENAI_BASE_URL']
const OPENAI_URL = 'https://api.openai.com/v1'
const ANTHROPIC_URL = 'https://api.anthropic.com/v1'

/** Which of the providers' usual variables are set. */
export function providerVariables(env: Env): string[] {
  return [...ANTHROPIC_VARIABLES, ...OPENAI_VARIABLES].filter((name) => env[name]?.trim())
}

/** The provider that settings name, or else the only one that the environment points to. */
function chooseProvider(settings: ApiSettings, env: Env): Provider {
  if (settings.provider) return settings.provider
  if (settings.baseUrl) return providerAt(settings.baseUrl)
  const set = providerVariables(env)
  const anthropic = set.some((name) => ANTHROPIC_VARIABLES.includes(name))
  const openai = set.some((name) => OPENAI_VARIABLES.includes(name))
  if (anthropic && openai) {
    throw unusable(
      `${set.join(', ')} point to two providers. Choose one with the setting "api": { "provider": "anthropic" | "openai" | "compatible" }, or unset the other's.`,
    )
  }
  if (anthropic) return 'anthropic'
  if (openai) return providerAt(env.OPENAI_BASE_URL?.trim() || OPENAI_URL)
  throw unusable(
    'Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or OPENAI_BASE_URL for a server such as llama.cpp or Ollama.',
  )
}

export function findEndpoint(settings: ApiSettings, env: Env): Endpoint {
  const provider = chooseProvider(settings, env)
  const read = (name: string): string | undefined => env[name]?.trim() || undefined
  const [prefix, home] = provider === 'anthropic' ? ['ANTHROPIC', ANTHROPIC_URL] : ['OPENAI', OPENAI_URL]
  const usual = withVersion(read(`${prefix}_BASE_URL`) ?? home, provider)
  const baseUrl = settings.baseUrl ? withVersion(settings.baseUrl, provider) : usual
  if (provider === 'compatible' && !settings.baseUrl && baseUrl === home) {
    throw unusable(
      'A compatible server needs its address: set OPENAI_BASE_URL, or "api": { "baseUrl": ... } in settings.',
    )
  }
  const keyName = settings.apiKeyEnv ?? `${prefix}_API_KEY`
  // The usual key belongs to the usual address. A third party's server gets a key only when settings name one.
  const keyApplies = settings.apiKeyEnv !== undefined || provider !== 'compatible' || baseUrl === usual
  const apiKey = keyApplies ? read(keyName) : undefined
  const authToken =
    provider === 'anthropic' && !apiKey && !settings.apiKeyEnv ? read('ANTHROPIC_AUTH_TOKEN') : undefined
  if (!apiKey && !authToken && (baseUrl === home || settings.apiKeyEnv)) throw unusable(`Set ${keyName}.`)
  // fetch would quote a bad header's value in its error.
  if (/[^\x20-\x7e]/.test(apiKey ?? authToken ?? ''))
    throw unusable('The key holds a character that no key has. Copy it again.')
  return { provider, baseUrl, apiKey, authToken }
}

function providerAt(baseUrl: string): Provider {
  const { origin } = parseUrl(baseUrl)
  if (origin === new URL(ANTHROPIC_URL).origin) return 'anthropic'
  return origin === new URL(OPENAI_URL).origin ? 'openai' : 'compatible'
}

/** Anthropic's own tools take the address without `/v1`, and people give a local server's either way. */
function withVersion(baseUrl: string, provider: Provider): string {
  const bare = baseUrl.replace(/\/+$/, '')
  const { pathname } = parseUrl(bare)
  return (provider === 'anthropic' ? !bare.endsWith('/v1') : pathname === '/') ? `${bare}/v1` : bare
}

function parseUrl(text: string): URL {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined
  if (url && !url.username && !url.password) return url
  throw unusable('The base URL must begin with http:// or https://, and hold no user name or password.')
}

function unusable(fix: string): CordonError {
  return cordonError('api-endpoint', `The api back end has no provider to call. ${fix}`)
}
