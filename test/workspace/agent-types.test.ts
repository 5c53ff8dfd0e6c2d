import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { loadAgentTypes } from '../../src/entries/workspace.js'
import { parseAgentFile } from '../../src/workspace/agent-file.js'
import { writeFiles } from '../support/cli.js'
import { workspace } from '../support/workspace.js'

const file = (frontMatter: string, body = 'Be careful.') => `---\n${frontMatter}\n---\n\n${body}\n`

describe('front matter', () => {
  test('gives every field that Cordon uses, and names the rest', () => {
    const fields =
      'name: critic\ndescription: >\n  Finds\n  faults\ntools: Read\nmodel: opus\neffort: high\nmaxTurns: 7\nhooks:\n  Stop: [make]\npermissionMode: bypassPermissions'
    expect(parseAgentFile(file(fields, 'One.\n---\nTwo.'), 'stem')).toEqual({
      name: 'critic',
      description: 'Finds faults',
      instructions: 'One.\n---\nTwo.',
      tools: ['Read'],
      model: 'opus',
      effort: 'high',
      maxTurns: 7,
      ignored: ['hooks', 'permissionMode'],
    })
  })

  test.each([
    ['tools: Read, Grep', ['Read', 'Grep']],
    ['tools: [Read, "Grep"]', ['Read', 'Grep']],
    ['tools:\n  - Read\n  - Grep', ['Read', 'Grep']],
    ['tools:\n- Read\n- Grep # search', ['Read', 'Grep']],
    ['Tools: Read Grep', ['Read', 'Grep']],
    ['tools:Read,Grep', ['Read', 'Grep']],
    ['tools: [Read, Grep', ['Read', 'Grep']],
    ['tools: Read, Bash(git diff:*, git log:*)', ['Read', 'Bash(git diff:*, git log:*)']],
    ['tools: [Read, Bash(git diff:*, git log:*)]', ['Read', 'Bash(git diff:*, git log:*)']],
    ['tools: [Bash(git commit -m "a, b"), Read]', ['Bash(git commit -m "a, b")', 'Read']],
    [
      'tools: Bash(echo $(date (x)) ")"), Read(./app/(auth)/**)',
      ['Bash(echo $(date (x)) ")")', 'Read(./app/(auth)/**)'],
    ],
    ["tools: Bash(echo don't), Bash(echo won't)", ["Bash(echo don't)", "Bash(echo won't)"]],
    ['tools:\n  - Bash(echo a: b) # one\n  - Bash(gh issue view #1)', ['Bash(echo a: b)', 'Bash(gh issue view #1)']],
    ['tools: Read, Bash (git diff:*)', ['Read', 'Bash(git diff:*)']],
    ['tools: Read, Bash(git diff, Write', ['Read', 'Bash(git diff, Write']],
    ['tools: `Read`, `Grep`', ['Read', 'Grep']],
    ['tools:\n  Read: true\n  Write: false', ['Read']],
    ['"tools": Read', ['Read']],
    ['tools: []', []],
    ['tools:', []],
    ['tools: *', undefined],
    ['tools: ["*"]', undefined],
  ])('%j, alone and after a description that is not YAML', (tools, expected) => {
    const loose = 'description: Use when: asked. <example>\nuser: "Review it"\n  @here: {a\n</example>'
    for (const before of ['', `${loose}\n`]) {
      const definition = parseAgentFile(file(`name: a\n${before}${tools}\nmodel: haiku`), 'stem')
      expect([definition?.tools, definition?.model]).toEqual([expected, 'haiku'])
    }
  })

  test('disallowedTools takes the same forms', () => {
    expect(parseAgentFile(file('disallowedTools: Write, Bash(rm:*)'), 'a')?.disallowedTools).toEqual([
      'Write',
      'Bash(rm:*)',
    ])
  })

  test.each([
    'disallowedTools: `Write`, `Edit`',
    'disallowedTools:\n  - `Write`\n  - `Edit`',
    'disallowedTools:\n  Write: true\n  Edit: true\n  Read: false',
    'disallowedTools: { Write, Edit }',
    'disallowedTools:\n  Write:\n  Edit: never',
    'disallowedTools:\n  - name: Write\n  - name: Edit',
    'disallowedTools: [[Write], [Edit]]',
    'disallowedTools: “Write”，**Edit**',
    'disallowedTools: Write|Edit',
    'disallowedTools: Write/Edit.',
    'disallowedTools: Write\ndisallowedTools: Edit',
    'disallowed_tools: Write\nDisallowed Tools: Edit',
    'disallowedTools: Write\nEdit',
  ])('%j denies both', (denial) => {
    for (const before of ['', 'description: Use when: asked\n'])
      expect(parseAgentFile(file(before + denial), 'a')?.disallowedTools).toEqual(['Write', 'Edit'])
  })

  test.each([
    'disallowedTools: true',
    'disallowedTools: 42',
    'disallowedTools:\n  files: [Write]',
    'disallowedTools = Write',
    'description: Reads\n  disallowedTools: Write',
    'isolation: container',
  ])('%j is a restriction that cannot be read', (restriction) => {
    expect(() => parseAgentFile(file(restriction), 'a')).toThrow(/disallowedTools|isolation/)
  })

  test('`inherit` names no model, and the file stands in for a name', () => {
    expect(parseAgentFile(file('model: inherit'), 'stem')).toEqual({
      name: 'stem',
      instructions: 'Be careful.',
      inheritsModel: true,
    })
  })
})

describe('loading', () => {
  const summary = async (cwd: string) => {
    const { agentTypes, problems } = await loadAgentTypes(cwd)
    return { found: Object.fromEntries(agentTypes.map(({ name, instructions }) => [name, instructions])), problems }
  }

  test('takes the nearest of each name, from subfolders too, however the file was saved', async () => {
    const { project } = workspace({
      'project/app/.claude/agents/x.md': file('name: critic', 'near'),
      'project/.claude/agents/critic.md': file('name: critic', 'far'),
      'project/.claude/agents/team/WIN.MD': `\ufeff${file('name: windows', 'one\ntwo').replaceAll('\n', '\r\n')}`,
      'project/.claude/agents/README.md': '# Our agents',
      'home/.claude/agents/mine.md': file('name: mine', 'personal'),
    })
    expect(await summary(join(project, 'app'))).toEqual({
      found: { critic: 'near', windows: 'one\ntwo', mine: 'personal' },
      problems: [],
    })
  })

  test("names a plugin's agents plugin:name, from the install for this project", async () => {
    const { root, project } = workspace({
      'project/.claude-plugin/plugin.json': { name: 'own' },
      'project/agents/a.md': file('name: a', 'source'),
      'v1/agents/b.md': file('name: b', 'other project'),
      'v2/agents/b.md': file('name: b', 'user'),
    })
    const elsewhere = { scope: 'project', projectPath: join(root, 'other'), installPath: join(root, 'v1') }
    const plugins = {
      'kit@market': [elsewhere, { scope: 'user', installPath: join(root, 'v2') }],
      'not@here': [elsewhere],
    }
    writeFiles(root, { 'home/.claude/plugins/installed_plugins.json': JSON.stringify({ version: 2, plugins }) })
    expect((await summary(project)).found).toEqual({ 'own:a': 'source', 'kit:b': 'user' })
    writeFiles(root, { 'home/.claude/settings.json': '{ "enabledPlugins": { "kit@market": false } }' })
    expect((await summary(project)).problems).toEqual([expect.stringContaining('turns off the plugin kit')])
  })

  test('lets no farther definition stand in for one that cannot be read', async () => {
    const { project } = workspace({
      'project/.claude/agents/x.md': file('name: critic\ndisallowedTools: 42'),
      'project/.claude/agents/y.md': '---\nname: general-purpose\ntools: Read\n',
      'home/.claude/agents/critic.md': file('name: critic'),
    })
    const { agentTypes, problems } = await loadAgentTypes(project)
    expect(agentTypes).toEqual([{ name: 'general-purpose', instructions: '', tools: [] }])
    expect(problems).toHaveLength(2)
  })

  test('passes over what is broken or leads out of the project, and says so', async () => {
    const { root, project } = workspace({
      'project/.claude/agents/good.md': file('name: good'),
      'project/.claude/agents/open.md': '---\nname: open\n',
      'home/.claude/plugins/installed_plugins.json': '{',
      'home/notes.md': file('name: notes', 'private'),
    })
    symlinkSync(join(root, 'home/notes.md'), join(project, '.claude/agents/link.md'))
    expect(await summary(project)).toEqual({
      found: { good: 'Be careful.' },
      problems: [
        expect.stringContaining('installed_plugins.json:1:2'),
        expect.stringContaining('link.md is a link that leads out of the project'),
        expect.stringContaining('open.md: its front matter has no closing'),
      ],
    })
  })
})
