import { APICallError } from '@ai-sdk/provider'
import { messageOf, printableLine } from '../../common/text.js'
import { AgentError } from '../../contract/errors.js'
import { httpError } from '../shared/http-errors.js'
import type { Endpoint } from './endpoint.js'

/** Sent to a compatible server when nothing names a model. One that holds a single model takes any name. */
export const UNNAMED_MODEL = 'default'

/** Faults of a connection that was made: one call's bad luck, and no reason for the whole run to wait. */
const CUT_OFF = /ECONNRESET|EPIPE|UND_ERR_SOCKET/

const REQUESTS_FAULT = /invalid_request_error|context_length_exceeded|request_too_large/

/** What a provider library threw or streamed, as an error with a kind. */
export function describeFailure(error: unknown, endpoint: Endpoint, modelId: string): AgentError {
  if (error instanceof AgentError) return error
  const key = endpoint.apiKey ?? endpoint.authToken ?? ''
  // The message is journaled, and some servers quote the key. A placeholder key is too short to pick out.
  const redact = (text: string): string => (key.length >= 8 ? text.replaceAll(key, '[key]') : text)
  const { origin } = new URL(endpoint.baseUrl)

  if (!APICallError.isInstance(error) || error.statusCode === 200) {
    const body = redact(error instanceof Error ? causesOf(error) : JSON.stringify(error))
    // OpenRouter and llama.cpp give the status that the error would have had.
    const code = /"code":\s*([45]\d\d)\b/.exec(body)?.[1]
    const failure = httpError({ status: code ? Number(code) : undefined, body })
    // The request was accepted, so what has no better name is the server's fault.
    const isUnnamed = failure.kind === 'failed' && !code && !REQUESTS_FAULT.test(body)
    return isUnnamed ? new AgentError('server-error', failure.message) : failure
  }
  const { statusCode: status, responseHeaders: headers } = error
  if (status === undefined) {
    const causes = causesOf(error)
    return new AgentError(
      CUT_OFF.test(causes) ? 'server-error' : 'unreachable',
      `${origin}: ${printableLine(redact(causes), 500)}`,
    )
  }
  const body = redact(error.responseBody ?? error.message)
  const failure = httpError({ status, headers, body })
  const aboutModel = /model/i.test(body)
  if (
    modelId === UNNAMED_MODEL &&
    aboutModel &&
    failure.kind === 'failed' &&
    /not.found|not exist|invalid|not a valid|unknown|required/i.test(body)
  ) {
    return new AgentError(
      'setup',
      `${origin} needs a model's name (${failure.message}). Give --model, or set "models": { "api": { "default": ... } }.`,
    )
  }
  if (status < 400 || status === 405 || (status === 404 && !aboutModel && failure.kind === 'failed')) {
    return new AgentError(
      'setup',
      `${endpoint.baseUrl} does not serve the ${endpoint.provider} API (${failure.message}). Check the base URL and the provider.`,
    )
  }
  return failure
}

/** fetch says only that it failed. The reason is at the end of a chain of causes. */
function causesOf(error: Error): string {
  const words = new Set<string>()
  let cause: unknown = error
  for (let depth = 0; cause !== undefined && depth < 5; depth++) {
    const { code, cause: next } = Object(cause) as NodeJS.ErrnoException
    words.add(messageOf(cause))
    if (code) words.add(code)
    cause = next
  }
  return [...words].filter(Boolean).join(': ')
}
