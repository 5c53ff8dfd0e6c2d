import { afterAll, expect, it, vi } from 'vitest'
import { probe } from './probe.js'

for (const name of ['LANG', 'LC_ALL', 'LANGUAGE']) vi.stubEnv(name, 'tr_TR.UTF-8')
vi.stubEnv('TZ', 'Asia/Kolkata')
afterAll(() => vi.unstubAllEnvs())

const FIXED = {
  'new Date(0).getTimezoneOffset()': 0,
  'new Date(2020, 0, 1).toISOString()': '2020-01-01T00:00:00.000Z',
  'String(new Date(0))': 'Thu Jan 01 1970 00:00:00 GMT+0000 (Coordinated Universal Time)',
  'new Intl.DateTimeFormat().resolvedOptions().timeZone': 'UTC',
  'new Intl.Collator().resolvedOptions().locale': 'en-US',
  "new Intl.NumberFormat('zz').resolvedOptions().locale": 'en-US',
  '(1234.5).toLocaleString()': '1,234.5',
  "'i'.toLocaleUpperCase()": 'I',
}
const STACKS = [
  '(Error.stackTraceLimit = 200, new Error().stack)',
  'agent(1).catch(error => error.stack)',
  "agent('A', { schema: { type: 'nope' } }).catch(error => error.stack)",
  "agent('A').then(() => new Error().stack)",
  '(() => { const dive = () => dive(); try { dive() } catch (error) { return error.stack } })()',
]
const seen = probe([...Object.keys(FIXED), ...STACKS], { filename: '/home/operator/private/audit.js' })

it.each(Object.entries(FIXED))('hides the host’s locale and time zone from %s', (expression, value) => {
  expect(seen(expression)).toEqual({ value })
})

it.each(STACKS)('shows no path of the host’s in %s', (expression) => {
  expect(seen(expression).value).toMatch(/workflow-0\.js/)
  expect(seen(expression).value).not.toMatch(/\/\w+\//)
})
