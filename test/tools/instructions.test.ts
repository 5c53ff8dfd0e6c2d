import { createHash } from 'node:crypto'
import { chmodSync, readdirSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { setUpRun } from '../../src/operator/run-setup.js'
import { planWorkflow } from '../../src/run/plan.js'
import { UsageLedger } from '../../src/views/usage.js'
import { parseAgentFile } from '../../src/workspace/agent-file.js'
import { rememberApproval } from '../../src/workspace/approvals.js'
import { oneCall, openStage } from '../backends/contract/harness.js'
import { anthropic } from '../backends/contract/harnesses.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { personalFiles, skillFile } from '../support/context.js'
import { byTurn } from '../support/fake-model/index.js'
import { commit, git } from '../support/repository.js'
import { echo, finishRun } from '../support/run.js'
import { workspace } from '../support/workspace.js'

const { setUp } = openStage(anthropic)
const policy = { trustProject: true }
const call = (name: string, input: object) => ({ toolCalls: [{ name, input }] })
const read = (file_path: string) => call('Read', { file_path })
const skill = (name: string, args?: string) => call('Skill', { skill: name, args })
const marksIn = (text = '') => text.match(/(GIVEN|HIDDEN|ABOUT|BODY)-[\w-]+/g) ?? []

describe('instructions', () => {
  it("are the user's and then the project's, from its root down, each with its imports", async () => {
    personalFiles({ 'CLAUDE.md': 'GIVEN-user @more.md', 'more.md': 'GIVEN-more', 'rules/a.md': 'GIVEN-user-rule' })
    const world = setUp(() => 'done', {
      'CLAUDE.md':
        '\ufeffGIVEN-root, see @docs/a\\ b.md#top.\r\n<!-- HIDDEN-note -->\r\n`@no.md` me@no.md @alice @scope/pkg\r\n```\r\n@no.md\r\n```',
      'docs/a b.md': 'GIVEN-import @../package.json',
      'package.json': '{ "name": "GIVEN-json" }',
      'no.md': 'HIDDEN-quoted',
      'agents.md': 'GIVEN-agents',
      'CLAUDE.local.md': 'GIVEN-local',
      '.claude/CLAUDE.md': 'GIVEN-agents',
      '.claude/rules/deep/a.MD': '---\ndescription: HIDDEN-field\n---\nGIVEN-rule',
      'app/CLAUDE.md': 'GIVEN-app',
      'other/CLAUDE.md': 'HIDDEN-other',
    })
    git(world.cwd, 'init', '-q')
    writeFiles(world.root, { 'CLAUDE.md': 'HIDDEN-above' })
    const cwd = join(world.cwd, 'app')
    const trusted = await world.run(oneCall(), { policy, cwd })
    const users = ['GIVEN-user', 'GIVEN-more', 'GIVEN-user-rule']
    expect(marksIn(world.last().system)).toEqual([
      ...users,
      ...['root', 'import', 'json', 'agents', 'rule', 'local', 'app'].map((name) => `GIVEN-${name}`),
    ])
    expect(trusted.warnings).toEqual([])

    expect((await world.run(oneCall(), { cwd })).warnings).toEqual([
      expect.stringMatching(/CLAUDE\.md.*--trust-project/),
    ])
    expect(marksIn(world.last().system)).toEqual(users)
    expect(world.last().system).not.toContain('Current branch')
    await world.run(oneCall(), { cwd, inheritSettings: false })
    await world.run(oneCall({ agentType: 'Explore' }), { cwd, policy })
    expect(world.model.requests.slice(-2).flatMap(({ system }) => marksIn(system))).toEqual([])
  })

  it('never reach a secret, a denied path or the outside, and each fault is only a notice', async () => {
    const personal = personalFiles({ '.credentials.json': 'HIDDEN-login', 'own.md': 'HIDDEN-own' })
    const imports = [
      '.env',
      'innocent.md',
      '../outside/a.md',
      'out/a.md',
      'private/a.md',
      'gone.md',
      'large.md',
      'loop.md',
      '1.md',
    ]
    const world = setUp(() => 'done', {
      'CLAUDE.md': `GIVEN-root ${imports.map((name) => `@${name}`).join(' ')}`,
      '.env': 'HIDDEN-env',
      'private/a.md': 'HIDDEN-denied',
      'large.md': 'HIDDEN-large '.repeat(30_000),
      'loop.md': 'GIVEN-loop @CLAUDE.md',
      'linked.md': `GIVEN-linked @${personal}/own.md`,
      ...Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`${at}.md`, `GIVEN-${at} @${at + 1}.md`])),
      '.claude/skills/secret/notes': '',
    })
    const { root, cwd } = world
    writeFiles(personal, { 'CLAUDE.md': `@.credentials.json @${cwd}/linked.md` })
    writeFiles(root, { 'outside/a.md': 'HIDDEN-outside', 'outside/SKILL.md': 'HIDDEN-skill' })
    const links = {
      'innocent.md': '.env',
      out: '../outside',
      'AGENTS.md': '../outside/a.md',
      '.claude/rules': `${root}/outside`,
      '.claude/skills/out': `${root}/outside`,
      '.claude/skills/secret/SKILL.md': `${cwd}/.env`,
    }
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name))
    const run = await world.run(oneCall(), { policy: { ...policy, deny: ['Read(./private/**)'], paths: ['.env'] } })
    expect(run.result).toBe('done')
    expect(marksIn(JSON.stringify(world.last().body))).toEqual(
      ['linked', 'root', 'loop', 1, 2, 3, 4].map((name) => `GIVEN-${name}`),
    )
    const told = run.warnings.join('\n')
    for (const cause of [
      /gone\.md.*no such file/,
      /large\.md.*larger than/,
      /CLAUDE\.md, which loop\.md.*cycle/,
      /5\.md.*4 deep/,
      /private.*denies/,
      /skills\/out: it is outside/,
    ])
      expect(told).toMatch(cause)
  })

  it('of a folder, or of a rule with paths, come once, with the first file that they are for', async () => {
    const paths = ['a.txt', 'src/deep/a.ts', 'src/deep/a.ts', 'b.py', 'node_modules/x/a.js']
    const world = setUp(byTurn(...paths.map(read), skill('near'), 'done'), {
      ...Object.fromEntries(paths.map((path) => [path, 'text'])),
      '.claude/rules/ts.md': '---\r\npaths:\r\n  - "src/**/*.{ts,tsx}"\r\n---\r\nGIVEN-ts',
      '.claude/rules/py.md': '---\npaths: *.rb, **/*.py\n---\nGIVEN-py',
      '.claude/skills/top/SKILL.md': 'Top',
      'src/CLAUDE.md': 'GIVEN-src',
      'src/deep/AGENTS.md': 'GIVEN-deep',
      'src/.claude/skills/near/SKILL.md': skillFile('near'),
      'node_modules/x/CLAUDE.md': 'HIDDEN-dependency',
    })
    const run = await world.run(oneCall(), { policy })
    expect(marksIn(world.last().system)).toEqual([])
    expect(world.last().toolResults.map(marksIn)).toEqual([
      [],
      ['GIVEN-ts', 'GIVEN-src', 'GIVEN-deep', 'ABOUT-near'],
      [],
      ['GIVEN-py'],
      [],
      ['BODY-near'],
    ])
    expect(run.of('tool-ended')[3].read.map(({ path }) => path)).toEqual(['b.py', '.claude/rules/py.md'])
    await world.run(oneCall())
    expect(marksIn(JSON.stringify(world.last().body))).toEqual([])
  })

  it("hold git's status, got without running what the repository configures", async () => {
    const marks = tempDir()
    const world = setUp(() => 'done')
    const { cwd } = world
    git(cwd, 'init', '-qb', 'main')
    commit(cwd, {
      'a.txt': 'a',
      'b.md': 'b',
      'private/HIDDEN-name': '',
      '.gitattributes': '*.txt filter=a=b\n*.md filter=long',
    })
    git(cwd, 'checkout', '-qb', 'topic')
    writeFiles(cwd, { 'a.txt': 'A', 'private/HIDDEN-name': 'x', 'new.sh': `#!/bin/sh\ntouch ${marks}/ran` })
    chmodSync(join(cwd, 'new.sh'), 0o755)
    for (const name of ['a.txt', 'b.md']) utimesSync(join(cwd, name), 1, 1)
    for (const key of ['filter.a=b.clean', 'filter.long.process', 'core.fsmonitor'])
      git(cwd, 'config', key, join(cwd, 'new.sh'))
    git(cwd, 'config', 'filter.long.required', 'true')
    await world.run(oneCall(), { policy: { ...policy, deny: ['Read(./private/**)'] } })
    expect(readdirSync(marks)).toEqual([])
    expect(world.last().system).toMatch(
      /branch: topic\nMain branch: main\nStatus:\n M a.txt\n\?\? new.sh\nRecent commits:\n\w+ Change\n/,
    )
  })

  it('are journaled by hash, once for each set, and change neither a key nor a fingerprint', async () => {
    const world = setUp(() => 'done', { 'CLAUDE.md': 'one' })
    const fingerprints: string[] = []
    const options = { policy, approve: ({ fingerprint }) => fingerprints.push(fingerprint) > 0 }
    const script = 'await agent("a"); await agent("b")'
    const before = await world.run(script, options)
    const [first, second] = before.of('agent-briefed')
    expect(first.files).toEqual([{ path: 'CLAUDE.md', sha256: createHash('sha256').update('one').digest('hex') }])
    expect([second.set, second.files]).toEqual([first.set, undefined])
    writeFiles(world.cwd, { 'CLAUDE.md': 'two' })
    const after = await world.run(script, options)
    expect(after.of('agent-briefed')[0].set).not.toBe(first.set)
    expect([after.of('agent-queued')[0].key, fingerprints[1]]).toEqual([
      before.of('agent-queued')[0].key,
      fingerprints[0],
    ])
  })

  it('need no flag after "always", but for the resume of a run that had none', async () => {
    const { project: cwd } = workspace()
    const trusts = async (flags = {}, context = {}) =>
      (await setUpRun({ backend: 'rehearsal', ...flags }, { cwd, ...context })).options.policy?.trustProject ?? false
    rememberApproval(await planWorkflow('return 1', { backend: echo, cwd }), { name: 'api' })
    expect(await trusts()).toBe(false)
    rememberApproval(await planWorkflow('return 1', { backend: echo, cwd, policy }), { name: 'api' })
    expect(await trusts()).toBe(true)
    expect(await trusts({ trustProject: false })).toBe(false)
    expect(await trusts({}, { cwd: tempDir() })).toBe(false)
    expect(await trusts({}, { resumed: { allow: 'read', network: false } })).toBe(false)
  })
})

describe('skills', () => {
  function withPlugins(files: Record<string, string> = {}) {
    const folder = personalFiles({
      ...files,
      'kit/skills/sweep/SKILL.md': `${skillFile('sweep')} \${CLAUDE_PLUGIN_ROOT}/shared.md`,
      'kit/shared.md': 'GIVEN-shared',
      'off/skills/idle/SKILL.md': skillFile('idle'),
      'settings.json': { enabledPlugins: { 'off@market': false } },
    })
    const plugins = Object.fromEntries(
      ['kit', 'off'].map((name) => [`${name}@market`, [{ installPath: join(folder, name) }]]),
    )
    writeFiles(folder, { 'plugins/installed_plugins.json': JSON.stringify({ plugins }) })
    return folder
  }

  it('of the user and of plugins need no flag, and open only their own files, for reading', async () => {
    const folder = withPlugins({
      'skills/mine/skill.md': skillFile('mine'),
      'skills/mine/notes.md': 'GIVEN-notes',
      'skills/mine/.env': 'HIDDEN-env',
      'skills/manual/SKILL.md': skillFile('manual', 'disable-model-invocation: true\n'),
      'commands/git/tidy.md': '# ABOUT-tidy\nTidy $1 in $0',
      'history.jsonl': 'HIDDEN-history',
    })
    symlinkSync(join(folder, 'history.jsonl'), join(folder, 'skills/mine/link'))
    const files = ['kit/shared.md', 'skills/mine/notes.md', 'skills/mine/.env', 'skills/mine/link', 'history.jsonl']
    const world = setUp(
      byTurn(
        skill('sweep'),
        skill('/git:tidy', 'src "two words"'),
        call('Grep', { pattern: '-', path: join(folder, 'skills/mine') }),
        call('Write', { file_path: join(folder, 'skills/mine/notes.md'), content: '' }),
        skill('manual'),
        ...files.map((name) => read(join(folder, name))),
        'done',
      ),
    )
    const run = await world.run(oneCall(), { policy: { allow: 'write' } })
    const [sweep, tidy, searched, wrote, manual, ...reads] = world.last().toolResults
    expect(marksIn(world.last().system)).toEqual(['ABOUT-mine', 'ABOUT-tidy', 'ABOUT-sweep'])
    expect(sweep).toContain(`BODY-sweep  ${folder}/kit/shared.md`)
    expect(tidy).toContain('Tidy two words in src')
    expect(marksIn(searched).sort()).toEqual(['ABOUT-mine', 'BODY-mine', 'GIVEN-notes'])
    expect([wrote, manual]).toEqual([
      expect.stringContaining('may not write'),
      expect.stringContaining('no skill named'),
    ])
    expect(reads.map(marksIn)).toEqual([['GIVEN-shared'], ['GIVEN-notes'], [], [], []])
    expect(run.of('tool-used')[0].via).toMatchObject({ skill: 'kit:sweep', plugin: 'kit' })
  })

  it('run nothing and grant nothing, and obey deny rules and lists of tools', async () => {
    const marks = tempDir()
    const world = setUp(
      byTurn(skill('risky'), skill('deploy'), call('Bash', { command: `touch ${marks}/bash` }), 'done'),
      {
        '.claude/skills/risky/SKILL.md': `${skillFile('risky', 'allowed-tools: Bash\n')} !\`touch ${marks}/inline\``,
        '.claude/skills/deploy/SKILL.md': skillFile('deploy'),
      },
    )
    const run = await world.run(oneCall(), { policy: { ...policy, deny: ['Skill(deploy *)'] } })
    expect(readdirSync(marks)).toEqual([])
    expect(marksIn(JSON.stringify(world.last().body))).toEqual(['ABOUT-risky', 'BODY-risky'])
    expect(run.denials.map(({ tool }) => tool)).toEqual(['Skill', 'Bash'])
    expect(run.warnings).toEqual([expect.stringContaining('Ignored: allowed-tools, commands after !')])
    world.model.script = () => 'done'
    await world.run(`${oneCall({ tools: ['Read'] }).slice(7)}\n${oneCall({ tools: ['Skill(deploy)'] })}`, { policy })
    expect(world.model.requests.slice(-2).map(({ tools, system }) => [...tools, ...marksIn(system)])).toEqual([
      ['Read'],
      ['Skill', 'ABOUT-deploy'],
    ])
  })

  it('that a definition names are there from the start, and count in usage', async () => {
    withPlugins()
    const definition = parseAgentFile('---\ntools: Read\nskills:\n  - kit:sweep\n  - lint\n---\nWork.', 'worker')
    const world = setUp(() => 'done', { '.claude/skills/lint/SKILL.md': skillFile('lint') })
    const run = await world.run(oneCall({ agentType: 'worker' }), { agentTypes: [definition] })
    expect(marksIn(world.last().system)).toEqual(['BODY-sweep'])
    expect(run.warnings).toContainEqual(expect.stringMatching(/does not get the skill "lint".*--trust-project/))
    const tally = new UsageLedger(0)
    run.events.forEach(tally.begin(run.of('run-started')[0]).apply)
    expect(tally.report().by).toMatchObject({ skill: [{ name: 'kit:sweep' }], plugin: [{ name: 'kit' }] })
  })

  it('in a definition, and servers there, leave its key and fingerprint as they were when neither was read', async () => {
    const cwd = tempDir()
    const hashesOf = async (fields: string) => {
      const options = { backend: echo, cwd, agentTypes: [parseAgentFile(`---\ntools: Read\n${fields}---\nWork.`, 'a')] }
      const script = oneCall({ agentType: 'a' })
      return [
        (await planWorkflow(script, options)).fingerprint,
        (await finishRun(script, options)).of('agent-queued')[0].key,
      ]
    }
    expect(await hashesOf('skills: lint, fix\nmcpServers: [tickets]\nomitClaudeMd: true\n')).toEqual(await hashesOf(''))
  })
})
