import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { readJsonReply } from '../../src/backends/command/reply.js'
import { backendSettingsSchema } from '../../src/backends/config.js'
import { DIALECTS } from '../../src/backends/dialects.js'

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8')
const pages = read('docs/backends.md') + read('docs/models.md')
const examples = [...pages.matchAll(/```json\n(.*?)\n```/gs)].map(([, text]) => text)
const isReply = (text: string) => text.startsWith('{ "text"')

it('shows settings that are valid', () => {
  const settings = examples.filter((text) => !isReply(text)).map((text) => JSON.parse(text))
  expect(settings.length).toBeGreaterThan(0)
  for (const { backend, ...rest } of settings) expect(backendSettingsSchema.safeParse(rest).error).toBeUndefined()
})

it('shows replies that the command back end reads', () => {
  const [answer, failure] = examples.find(isReply).split('\n')
  const exit = { code: 0, started: true, stderr: '', summary: '' }
  expect(readJsonReply(answer, exit)).toEqual(JSON.parse(answer))
  expect(() => readJsonReply(failure, exit)).toThrow('Slow down')
})

it.each(['anthropic', 'openai', 'gemini'] as const)('names the models of %s', (dialect) => {
  expect(pages).toContain(`| \`${Object.values(DIALECTS[dialect].tiers).join('` | `')}\` |`)
})

it.each(['@anthropic-ai/claude-code', '@openai/codex', '@google/gemini-cli'])(
  'names the tested version of %s',
  (name) => {
    expect(pages).toContain(`| \`${name}\` | ${JSON.parse(read('test/third-party/package.json')).dependencies[name]} |`)
  },
)
