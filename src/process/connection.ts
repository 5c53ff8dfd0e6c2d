// By its bare name, Bun gives a stand-in of its own for undici, which ignores the dispatcher.
import { Agent, EnvHttpProxyAgent, fetch } from 'undici/index.js'

/** Pooled connections to one provider or server. */
export interface Connection {
  fetch: typeof globalThis.fetch
  close(): Promise<void>
}

/** Unlike Node's own fetch, it honours the proxy variables, and leaves the judging of silence to the run's stall timer. */
export function connect(baseUrl: string, env: Record<string, string | undefined>): Connection {
  const patient = { headersTimeout: 0, bodyTimeout: 0 }
  const variable = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? ''
  const proxies = {
    httpProxy: variable('http_proxy'),
    httpsProxy: variable('https_proxy'),
    noProxy: variable('no_proxy'),
  }
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(baseUrl).hostname)
  const dispatcher = isLocal ? new Agent(patient) : new EnvHttpProxyAgent({ ...patient, ...proxies })
  // A redirect would carry the key and the project's text to an address that the operator did not give.
  const send = (url: string, init: object): unknown => fetch(url, { ...init, dispatcher, redirect: 'manual' })
  return { fetch: send as typeof globalThis.fetch, close: () => dispatcher.destroy() }
}
