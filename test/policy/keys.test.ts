// These hold for every row of the table, so a new key is tested by being added.
import { Command } from 'commander'
import { describe, expect, it } from 'vitest'
import { DEFAULT_POLICY } from '../../src/contract/policy.js'
import { addRunFlags, settingsFromFlags } from '../../src/operator/run-flags.js'
import { POLICY_KEYS } from '../../src/policy/keys.js'
import { canonicalPolicy, sharedPolicy } from '../../src/policy/policy.js'
import { renderPolicy } from '../../src/views/text/policy.js'
import { narrower } from '../../src/workspace/settings/narrowing.js'

describe.each(POLICY_KEYS)('policy.$key', ({ key, type, effect, flag }) => {
  const word = { level: 'write', switch: undefined, list: key === 'dirs' ? '/one' : 'one' }[type]
  const value = type === 'list' ? [word] : (word ?? true)
  const policy = canonicalPolicy({ [key]: value })

  it('is set by its flag, and shown at approval', () => {
    const flags = addRunFlags(new Command()).parse([flag, word ?? []].flat(), { from: 'user' })
    expect(canonicalPolicy(settingsFromFlags(flags.opts()).policy ?? {})).toEqual(policy)
    expect(renderPolicy(policy)).not.toBe(renderPolicy(DEFAULT_POLICY))
  })

  it('moves only to its safe side when a project or a second policy sets it', async () => {
    const expected = effect === 'grants' ? DEFAULT_POLICY : policy
    expect(canonicalPolicy({ [key]: narrower(`policy.${key}`, undefined, value) })).toEqual(expected)
    expect(await sharedPolicy(DEFAULT_POLICY, policy)).toEqual(expected)
  })
})
