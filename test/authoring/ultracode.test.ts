import { expect, test } from 'vitest'
import { asksForWorkflow, withoutUltracode } from '../../src/authoring/guide.js'

test.each([
  ['ultracode find dead code', 'find dead code'],
  ['UltraCode: find dead code', 'find dead code'],
  ['please ultracode the audit', 'please the audit'],
  ['audit src/ultracode.ts, ultracode', 'audit src/ultracode.ts,'],
  ['Audit it with ultracode.', 'Audit it with .'],
])('%s asks for a workflow only when typed', (line, task) => {
  expect(asksForWorkflow(line, 'typed')).toBe(true)
  expect(withoutUltracode(line)).toBe(task)
  for (const origin of ['pasted', 'piped', 'forwarded'] as const) expect(asksForWorkflow(line, origin)).toBe(false)
})

test.each([
  'ultracoder',
  'open ultracode.md',
  'cd src/ultracode',
  'pass --ultracode',
  'what is "ultracode"?',
  '`ultracode`',
])('%s only mentions the word', (line) => expect(asksForWorkflow(line, 'typed')).toBe(false))
