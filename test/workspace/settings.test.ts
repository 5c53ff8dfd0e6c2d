import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { writeSettings } from '../../src/workspace/settings/edit.js'
import { loadSettings, refuseIfDisabled, type SettingsOptions } from '../../src/workspace/settings/load.js'
import { workspace } from '../support/workspace.js'

const USER = 'home/.claude/settings.json'
const OWN = 'home/.config/cordon/settings.json'
const PROJECT = 'project/.claude/settings.json'
const LOCAL = 'project/.claude/settings.local.json'
const MANAGED = 'managed/managed-settings.json'

function load(files: Parameters<typeof workspace>[0], env: Record<string, string> = {}, options: SettingsOptions = {}) {
  const { project, managed } = workspace(files)
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  return loadSettings(join(project, 'packages/app'), { ...options, managed })
}

describe('the off switch', () => {
  test.each([
    USER,
    OWN,
    PROJECT,
    LOCAL,
    MANAGED,
    'managed/managed-settings.d/10-off.json',
    'project/packages/.claude/settings.json',
  ])('in %s is named in the refusal', async (file) => {
    const settings = await load({ [file]: { disableWorkflows: true } })
    expect(() => refuseIfDisabled(settings)).toThrow(new RegExp(`"disableWorkflows": true in .*/${file}`))
  })

  test.each(['1', 'true', 'TRUE', 'yes'])('CLAUDE_CODE_DISABLE_WORKFLOWS=%s is one', async (value) => {
    const settings = await load({}, { CLAUDE_CODE_DISABLE_WORKFLOWS: value })
    expect(() => refuseIfDisabled(settings)).toThrow('switched off by CLAUDE_CODE_DISABLE_WORKFLOWS.')
  })

  test.each(['0', 'false', ''])('CLAUDE_CODE_DISABLE_WORKFLOWS=%j is none', async (value) => {
    expect((await load({}, { CLAUDE_CODE_DISABLE_WORKFLOWS: value })).values).toEqual({})
  })

  test("the variable counts in a settings file's env", async () => {
    const settings = await load({ [PROJECT]: { env: { CLAUDE_CODE_DISABLE_WORKFLOWS: '1' } } })
    expect(() => refuseIfDisabled(settings)).toThrow(/CLAUDE_CODE_DISABLE_WORKFLOWS in .*project/)
  })

  test('no file switches workflows back on', async () => {
    const files = [USER, OWN, PROJECT, LOCAL, MANAGED]
    for (const off of files) {
      const all = Object.fromEntries(files.map((file) => [file, { disableWorkflows: file === off }]))
      const { values, sources } = await load(all, { CLAUDE_CODE_DISABLE_WORKFLOWS: '0' })
      expect([values.disableWorkflows, sources.get('disableWorkflows')]).toEqual([true, expect.stringContaining(off)])
    }
  })
})

describe('precedence', () => {
  test("flags outrank variables, which outrank Cordon's file, which outranks Claude Code's", async () => {
    const { values, sources } = await load(
      {
        [USER]: { model: 'opus', cordon: { limits: { agents: 1, concurrency: 1, schemaTries: 1, items: 1 } } },
        [OWN]: { limits: { agents: 2, concurrency: 2, schemaTries: 2 } },
      },
      { CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS: '3', MAX_STRUCTURED_OUTPUT_RETRIES: '3' },
      { flags: { limits: { concurrency: 4 } } },
    )
    expect(values).toEqual({ limits: { items: 1, agents: 2, schemaTries: 3, concurrency: 4 } })
    expect(sources.get('limits.schemaTries')).toBe('MAX_STRUCTURED_OUTPUT_RETRIES')
  })

  test('a resume keeps its back end over CORDON_BACKEND, and takes a raised variable', async () => {
    const stored = { backend: 'command' as const, limits: { schemaTries: 5, agents: 9 } }
    const env = { CORDON_BACKEND: 'claude', MAX_STRUCTURED_OUTPUT_RETRIES: '8' }
    const { values } = await load({ [OWN]: { limits: { agents: 2 } } }, env, { stored })
    expect(values).toEqual({ backend: 'command', limits: { schemaTries: 8, agents: 9 } })
  })

  test('no list of grants leads round a managed ceiling, and that ceiling also bounds questions', async () => {
    const flags = {
      policy: { run: true, outside: ['sh:*'], hosts: ['a.com', 'b.com'], paths: ['x', 'y'], deny: ['Grep'] },
    }
    const under = (policy) => load({ [MANAGED]: { cordon: { policy } } }, {}, { flags })
    const closed = await under({ allow: 'read', network: false, run: false, paths: ['x', 'z'], deny: ['Glob'] })
    expect(closed.values.policy).toMatchObject({
      run: false,
      outside: [],
      hosts: [],
      paths: ['x'],
      deny: ['Grep', 'Glob'],
    })
    expect(closed.ceiling).toMatchObject({ allow: 'read', network: false })
    expect((await under({ network: false, hosts: ['a.com'] })).values.policy).toMatchObject({
      ...flags.policy,
      hosts: ['a.com'],
    })
  })

  test('managed settings outrank flags, and their limits are ceilings', async () => {
    const cordon = { backend: 'api', policy: { allow: 'write' }, limits: { agents: 50, tokens: 1000 } }
    const flags = {
      backend: 'claude' as const,
      policy: { allow: 'shell' as const },
      limits: { agents: 10, tokens: 9000 },
    }
    const files = {
      [MANAGED]: { workflowSizeGuideline: 'small', cordon },
      [PROJECT]: { workflowSizeGuideline: 'large' },
    }
    const { values, notices } = await load(files, {}, { flags })
    expect(values).toEqual({ ...cordon, workflowSizeGuideline: 'small', limits: { agents: 10, tokens: 1000 } })
    expect(notices).toHaveLength(3)
  })

  test('CLAUDE_CONFIG_DIR moves the user settings', async () => {
    const { root, project, managed } = workspace({ 'elsewhere/settings.json': { workflowSizeGuideline: 'large' } })
    vi.stubEnv('CLAUDE_CONFIG_DIR', join(root, 'elsewhere'))
    expect((await loadSettings(project, { managed })).values).toEqual({ workflowSizeGuideline: 'large' })
  })
})

describe('a project', () => {
  test('can widen nothing, and choose no back end', async () => {
    const cordon = {
      backend: 'command',
      command: 'make',
      api: { baseUrl: 'http://example.invalid' },
      routes: { opus: 'codex' },
      agentEnv: ['AWS_*'],
      waiveEnforcement: true,
      reuse: 'independent',
      policy: { allow: 'shell', network: true },
      limits: { agents: 5000, concurrency: 17, memoryMb: 4096, stallMs: 1 },
    }
    const env = { CORDON_BACKEND: 'claude', MAX_STRUCTURED_OUTPUT_RETRIES: '99' }
    const { values, notices } = await load({ [LOCAL]: { cordon, env, subagentPromptCacheTtl: '1h' } })
    expect(values).toEqual({})
    expect(notices).toHaveLength(16)
  })

  test('narrows even what a flag allowed, and the operator is told', async () => {
    const cordon = { policy: { allow: 'write', models: ['haiku', 'fable'] }, limits: { agents: 10, costUsd: 2 } }
    const flags = { policy: { allow: 'shell' as const, models: ['haiku', 'opus'] } }
    const { values, notices } = await load({ [PROJECT]: { cordon } }, {}, { flags })
    expect(values).toEqual({ policy: { allow: 'write', models: ['haiku'] }, limits: { agents: 10, costUsd: 2 } })
    expect(notices[0]).toMatch(/sets policy.allow to "write", which overrules the command line/)
  })

  test('sets the size guideline, the nearest file first', async () => {
    const { values } = await load({
      [USER]: { workflowSizeGuideline: 'small' },
      [LOCAL]: { workflowSizeGuideline: 'medium' },
      'project/packages/app/.claude/settings.json': { workflowSizeGuideline: 'large' },
    })
    expect(values.workflowSizeGuideline).toBe('large')
  })
})

describe('a broken source', () => {
  test.each([
    [
      USER,
      '{\r\n  "disableWorkflows": true,\r\n}',
      /settings.json:3:1: not valid JSON \(a comma after the last item\)/,
    ],
    [PROJECT, '{"model": "opus"', /settings.json:1:17: not valid JSON/],
    [MANAGED, '{\n  "disableWorkflows": "true"\n}', /json:2:23: disableWorkflows: expected boolean/],
    [OWN, '{ "limits": { "agent": 3 } }', /json:1:24: limits.agent: no such setting/],
    [LOCAL, '[]', /json:1:1: the settings: expected object/],
    [PROJECT, '['.repeat(100_000), /nests more than 256 levels/],
    [USER, Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8 text/],
  ])('%s is an error with its position (%#)', async (file, text, message) => {
    await expect(load({ [file]: text })).rejects.toThrow(message)
  })

  test('a folder in the place of a file is not read as empty', async () => {
    const { root, project, managed } = workspace()
    mkdirSync(join(root, PROJECT), { recursive: true })
    await expect(loadSettings(project, { managed })).rejects.toThrow('not a regular file')
  })

  test.each([
    ['CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS', '257'],
    ['CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS', '-1'],
    ['CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS', '10m'],
    ['MAX_STRUCTURED_OUTPUT_RETRIES', 'many'],
    ['CORDON_BACKEND', 'gpt'],
  ])('%s=%s is named', async (name, value) => {
    await expect(load({}, { [name]: value })).rejects.toThrow(`${name} is "${value}"`)
  })

  test("a BOM, CRLF, a blank file and Claude Code's other keys are no fault", async () => {
    const { values } = await load({
      [USER]: '\ufeff{\r\n"hooks": {},\r\n"subagentPromptCacheTtl": "1h"}\r\n',
      [LOCAL]: '\n',
    })
    expect(values).toEqual({ subagentPromptCacheTtl: '1h' })
  })
})

describe('writing', () => {
  test('reads each value as its key needs, and keeps the rest', async () => {
    const { root } = workspace({ [OWN]: { reuse: 'independent', backend: 'api' } })
    await writeSettings([
      ['command', 'true'],
      ['commandJson', 'true'],
      ['limits.agents', '20'],
      ['policy.models', 'haiku, opus'],
      ['backend', undefined],
      ['api.provider', undefined],
    ])
    expect(JSON.parse(readFileSync(join(root, OWN), 'utf8'))).toEqual({
      reuse: 'independent',
      command: 'true',
      commandJson: true,
      limits: { agents: 20 },
      policy: { models: ['haiku', 'opus'] },
    })
  })

  test('changes nothing when one value is wrong', async () => {
    const { root } = workspace({ [OWN]: '{}' })
    const changes = writeSettings([
      ['reuse', 'prefix'],
      ['workflowSizeGuideline', 'huge'],
    ])
    await expect(changes).rejects.toThrow(/cannot be "huge": expected one of "small"/)
    expect(readFileSync(join(root, OWN), 'utf8')).toBe('{}')
  })

  test('mends a file that has two faults, one at a time', async () => {
    const { project, managed } = workspace({ [OWN]: { bakend: 'api', reuse: 'all' } })
    await writeSettings([['reuse', 'prefix']])
    await writeSettings([['bakend', undefined]])
    expect((await loadSettings(project, { managed })).values).toEqual({ reuse: 'prefix' })
  })
})
