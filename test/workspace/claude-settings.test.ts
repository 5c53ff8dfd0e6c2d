import { expect, test, vi } from 'vitest'
import { withModelChoices } from '../../src/operator/agent-models.js'
import { loadSettings } from '../../src/workspace/settings/load.js'
import { workspace } from '../support/workspace.js'

function load(env = {}, user = {}, ofProject = {}) {
  const { project, managed } = workspace({
    'home/.claude/settings.json': user,
    'project/.claude/settings.json': ofProject,
  })
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  return loadSettings(project, { managed })
}

const MODEL = { CLAUDE_CODE_SUBAGENT_MODEL: 'haiku' }
const FORCE = { CLAUDE_CODE_SUBAGENT_MODEL_FORCE: '1' }

test.each([
  [MODEL, {}, {}, { model: 'haiku' }],
  [MODEL, {}, { model: 'opus' }, { model: 'opus' }],
  [MODEL, {}, { definition: { inheritsModel: true } }, {}],
  [MODEL, {}, { definition: { name: 'Explore' } }, {}],
  [{ CLAUDE_CODE_SUBAGENT_MODEL: 'inherit' }, {}, {}, {}],
  [{ ...MODEL, ...FORCE }, {}, { model: 'opus' }, { model: 'haiku' }],
  [FORCE, {}, { model: 'opus' }, {}],
  [{ ...MODEL, CLAUDE_CODE_WORKFLOW_SUBAGENT_MODEL: 'sonnet' }, {}, { model: 'opus' }, { model: 'sonnet' }],
  [{}, { env: MODEL }, {}, { model: 'haiku' }],
  [{}, { availableModels: ['sonnet'] }, { model: 'opus' }, {}],
  [{}, { availableModels: ['sonnet'] }, { model: 'claude-sonnet-5' }, { model: 'claude-sonnet-5' }],
  [{}, { availableModels: ['sonnet'] }, { model: 'qwen3' }, { model: 'qwen3' }],
  [{}, { deniedModels: ['opus'] }, { model: 'claude-opus-5' }, {}],
  [{ CLAUDE_CODE_SUBAGENT_EFFORT: 'low' }, {}, {}, { effort: 'low' }],
  [{ CLAUDE_CODE_SUBAGENT_EFFORT: 'low' }, {}, { effort: 'max' }, { effort: 'max' }],
  [{ CLAUDE_CODE_EFFORT_LEVEL: 'Low' }, {}, { effort: 'max' }, { effort: 'low' }],
  [{ CLAUDE_CODE_EFFORT_LEVEL: 'auto' }, {}, { effort: 'max' }, {}],
  [{}, { maxEffortLevel: 'medium' }, { effort: 'max' }, { effort: 'medium' }],
])('with %j and the settings %j, a call with %j gets %j', async (env, user, call, expected) => {
  const notices = []
  const backend = withModelChoices(({ model, effort }) => ({ model, effort }), (await load(env, user)).values)
  expect(backend(call, { report: (notice) => notices.push(notice) })).toEqual(expected)
  const isOverruled = ['model', 'effort'].some((key) => call[key] && call[key] !== expected[key])
  expect(notices).toHaveLength(isOverruled ? 1 : 0)
})

test.each([
  [{ CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL: '5m' }, { subagentPromptCacheTtl: '1h' }, '5m'],
  [{ ENABLE_PROMPT_CACHING_1H: '1' }, {}, '1h'],
  [{ ENABLE_PROMPT_CACHING_1H: '1' }, { subagentPromptCacheTtl: '5m' }, '5m'],
  [{ FORCE_PROMPT_CACHING_5M: '1', CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL: '1h' }, {}, '5m'],
])('with %j and the settings %j, the cache lasts %s', async (env, user, ttl) => {
  expect((await load(env, user)).values.subagentPromptCacheTtl).toBe(ttl)
})

test.each([
  [{ CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS: '2' }, {}, {}, 'CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS'],
  [{ CLAUDE_CODE_EFFORT_LEVEL: 'hard' }, {}, {}, 'CLAUDE_CODE_EFFORT_LEVEL'],
  [{}, { maxEffortLevel: 3 }, {}, 'maxEffortLevel'],
  [{}, { worktree: { baseRef: 'fresh' } }, {}, 'worktree'],
  [{}, { hooks: { SubagentStop: [{}] } }, {}, 'hooks.SubagentStop'],
  [{}, {}, { env: { CLAUDE_CODE_SUBAGENT_MODEL: 'opus' } }, 'CLAUDE_CODE_SUBAGENT_MODEL'],
])('%j, %j or a project with %j sets nothing, and is named', async (env, user, project, name) => {
  const { values, notices } = await load(env, user, project)
  expect([values, notices]).toEqual([{}, [expect.stringContaining(name)]])
})
