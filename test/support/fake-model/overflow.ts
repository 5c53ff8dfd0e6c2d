import type { ModelRequest, Reply } from './script.js'

const openAi = (fields: object): Reply => ({
  status: 400,
  body: { error: { type: 'invalid_request_error', ...fields } },
})

/** How each provider refuses a request that is longer than the model's context. */
export function tooLong({ protocol }: ModelRequest): Reply {
  if (protocol === 'anthropic')
    return { error: 'invalid', message: 'prompt is too long: 1010000 tokens > 1000000 maximum' }
  if (protocol === 'gemini')
    return {
      error: 'invalid',
      message: 'The input token count (1200000) exceeds the maximum number of tokens allowed.',
    }
  if (protocol === 'chat') return openAi({ type: 'exceed_context_size_error', message: 'Too long' })
  return openAi({ code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' })
}
