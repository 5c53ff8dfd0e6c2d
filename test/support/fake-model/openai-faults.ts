import type { Failure, Fault } from './script.js'

const FAULTS: Record<Fault, [status: number, type: string, code: string | null, message: string]> = {
  invalid: [400, 'invalid_request_error', null, 'The request is not valid.'],
  auth: [401, 'invalid_request_error', 'invalid_api_key', 'Incorrect API key provided.'],
  quota: [429, 'insufficient_quota', 'insufficient_quota', 'You exceeded your current quota.'],
  'no-model': [404, 'invalid_request_error', 'model_not_found', 'The model does not exist.'],
  'rate-limit': [429, 'requests', 'rate_limit_exceeded', 'Rate limit reached for requests.'],
  overloaded: [503, 'server_error', 'server_is_overloaded', 'The engine is currently overloaded.'],
  'server-error': [500, 'server_error', null, 'The server had an error while processing your request.'],
}

/** A failure as each of OpenAI's APIs words it. */
export function openAiFailure(failure: Failure) {
  const [status, type, code, usual] = FAULTS[failure.error]
  return { status, body: { error: { message: failure.message ?? usual, type, param: null, code } } }
}
