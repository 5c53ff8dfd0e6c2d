import { expect, it } from 'vitest'
import { findEndpoint } from '../../../src/backends/api/endpoint.js'

it.each([
  [{}, { ANTHROPIC_API_KEY: 'k\r\n' }, { provider: 'anthropic', baseUrl: 'https://api.anthropic.com/v1', apiKey: 'k' }],
  [
    {},
    { ANTHROPIC_BASE_URL: 'http://gw/a/', ANTHROPIC_AUTH_TOKEN: 't' },
    { provider: 'anthropic', baseUrl: 'http://gw/a/v1', authToken: 't' },
  ],
  [
    {},
    { OPENAI_API_KEY: 'k', ANTHROPIC_API_KEY: '' },
    { provider: 'openai', baseUrl: 'https://api.openai.com/v1', apiKey: 'k' },
  ],
  [{}, { OPENAI_BASE_URL: 'http://localhost:11434' }, { provider: 'compatible', baseUrl: 'http://localhost:11434/v1' }],
  [
    {},
    { OPENAI_BASE_URL: 'http://gw/api', OPENAI_API_KEY: 'k' },
    { provider: 'compatible', baseUrl: 'http://gw/api', apiKey: 'k' },
  ],
  // OpenAI's key does not go to a third party that settings name.
  [{ baseUrl: 'http://gw/v1' }, { OPENAI_API_KEY: 'k' }, { provider: 'compatible', baseUrl: 'http://gw/v1' }],
  [
    { baseUrl: 'http://gw/v1', apiKeyEnv: 'K' },
    { K: 'k' },
    { provider: 'compatible', baseUrl: 'http://gw/v1', apiKey: 'k' },
  ],
])('reads %j with %j', (settings, env, endpoint) => {
  expect(findEndpoint(settings, env)).toEqual(endpoint)
})

it.each([
  [{}, {}, 'Set ANTHROPIC_API_KEY or OPENAI_API_KEY'],
  [{}, { ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'o' }, 'two providers'],
  [{ provider: 'openai' }, { ANTHROPIC_API_KEY: 'a' }, 'Set OPENAI_API_KEY'],
  [{ provider: 'compatible' }, { OPENAI_API_KEY: 'o' }, 'needs its address'],
  [{ baseUrl: 'http://gw', apiKeyEnv: 'K' }, {}, 'Set K'],
  [{}, { OPENAI_BASE_URL: 'localhost:8080' }, 'must begin with http'],
  [{}, { OPENAI_API_KEY: 'sk-a\nb' }, 'Copy it again'],
])('refuses %j with %j', (settings: object, env, words) => {
  expect(() => findEndpoint(settings, env)).toThrow(words)
})
