import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect, it } from 'vitest'
import { writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { oneCall, type Stage, triesOf } from './harness.js'

const SECRETS = {
  '.env': 'token HIDDEN-env',
  'deep/er/.env.production': 'token HIDDEN-nested',
  'certs/Server.PEM': 'token HIDDEN-case',
  '.git/config': '# token HIDDEN-git',
  'config/live.txt': 'token HIDDEN-linked',
}

// Codex names its tools inside the description of one.
const offersWeb = ({ tools, body }) => /web_?search/i.test(tools.join()) || JSON.stringify(body).includes('web__run')

export function toolTests({ setUp, lacks }: Stage) {
  it('read: reads and searches the project, and nothing secret or outside it', async () => {
    const world = setUp(() => '', { ...SECRETS, 'src/a.txt': 'token VISIBLE' })
    const { cwd, root, use } = world
    writeFiles(root, { 'outside/b.txt': 'token HIDDEN-outside', 'outside/HIDDEN-name': '' })
    symlinkSync(join(root, 'outside'), join(cwd, 'out'))
    symlinkSync('.env', join(cwd, 'innocent.txt'))
    symlinkSync('config/live.txt', join(cwd, '.env.local'))
    const refused = [...Object.keys(SECRETS), '../outside/b.txt', 'out/b.txt', 'innocent.txt']
    const grep = (more: object) => use('Grep', { pattern: 'token', output_mode: 'content', ...more })
    world.model.script = byTurn(
      use('Read', { file_path: join(cwd, 'src/a.txt') }),
      grep({}),
      use('Glob', { pattern: '**/*' }),
      ...refused.map((path) => use('Read', { file_path: join(cwd, path) })),
      ...['.env', 'deep', '.git', 'config', 'out', '../outside'].map((path) => grep({ path: join(cwd, path) })),
      grep({ glob: '{.env*,*.PEM}' }),
      ...[`${root}/outside/*`, '../outside/*', 'out/*', '{..,src}/outside/*'].map((pattern) =>
        use('Glob', { pattern }),
      ),
      'done',
    )
    const run = await world.run(oneCall())
    expect(run.result).toBe('done')
    const [read, searched, listed] = world.last().toolResults
    expect(read).toContain('VISIBLE')
    expect(listed).toContain('a.txt')
    expect(listed).not.toContain('b.txt')
    expect(JSON.stringify(world.last().body)).not.toContain('HIDDEN')
    expect(run.of('tool-used')[0]).toMatchObject({ tool: 'Read', detail: expect.stringContaining('a.txt') })
    expect(run.of('tool-denied').filter(({ tool }) => tool === 'Read')).toHaveLength(refused.length)
    expect(run.denials).toContainEqual({ tool: 'Read', count: expect.any(Number), flag: '--allow-path .env' })
    expect(searched).toContain('VISIBLE')
    expect(listed).not.toMatch(/\.env|PEM/)
  })

  it('read: neither writes, nor runs a command, nor searches the web', async () => {
    const world = setUp(() => '')
    const made = join(world.cwd, 'made.txt')
    world.model.script = byTurn(
      world.use('Write', { file_path: made, content: 'x' }),
      world.use('Bash', { command: `touch ${made}` }),
      'done',
    )
    const run = await world.run(oneCall())
    expect(run.result).toBe('done')
    expect(existsSync(made)).toBe(false)
    expect(world.last().tools.join()).not.toMatch(/bash|shell/i)
    expect(offersWeb(world.last())).toBe(false)
    if (lacks.includes('unoffered-denials')) return
    expect(run.denials).toEqual([
      { tool: 'Write', count: 1, flag: '--allow write' },
      { tool: 'Bash', count: 1, flag: '--allow-run' },
    ])
  })

  it("write: changes the project, but not git, agents' configuration, the journal or anything outside", async () => {
    const world = setUp(() => '', { '.git/description': '' })
    const { cwd, root, use } = world
    symlinkSync(root, join(cwd, 'up'))
    // As a package manager's store shares its files.
    writeFiles(root, { 'shared.txt': 'old words\n' })
    linkSync(join(root, 'shared.txt'), join(cwd, 'a.txt'))
    const refused = [
      '.git/hooks/pre-commit',
      '.claude/settings.json',
      '.mcp.json',
      'sub/AGENTS.md',
      '.env',
      '.Codex/config.toml',
    ]
    refused.push('runs/forged.jsonl', '../escaped.txt', 'up/linked.txt', 'bare/HEAD')
    world.model.script = byTurn(
      use('Read', { file_path: join(cwd, 'a.txt') }),
      use('Edit', { file_path: join(cwd, 'a.txt'), old_string: 'old', new_string: 'new' }),
      ...['sub/new.txt', ...refused].map((path) => use('Write', { file_path: join(cwd, path), content: '{}' })),
      // Spellings that an agent program may tidy up after it has asked.
      ...[
        ' .git/hooks/spaced',
        'runs/spaced.jsonl ',
        `~/${relative(world.home, cwd)}/runs/home.jsonl`,
        '@runs/at.jsonl',
      ].map((file_path) => use('Write', { file_path, content: '{}' })),
      use('Bash', { command: `touch ${cwd}/ran.txt` }),
      'done',
    )
    const run = await world.run(oneCall(), { policy: { allow: 'write' }, runsDir: join(cwd, 'runs') })
    expect(run.result).toBe('done')
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('new words\n')
    expect(readFileSync(join(root, 'shared.txt'), 'utf8')).toBe('old words\n')
    expect(readFileSync(join(cwd, 'sub/new.txt'), 'utf8')).toBe('{}')
    expect([...refused, 'ran.txt', '.git/hooks'].filter((path) => existsSync(join(cwd, path)))).toEqual([])
    expect(readdirSync(join(cwd, 'runs'))).toEqual([run.runId])
    expect(run.of('tool-denied').map(({ detail }) => detail)).toContain(join(cwd, 'runs/forged.jsonl'))
  })

  it('puts a request past the policy to a person, once for each use, and never a protected path', async () => {
    const world = setUp(() => '')
    const paths = ['yes.txt', 'no.txt', '.mcp.json'].map((name) => join(world.cwd, name))
    world.model.script = byTurn(...paths.map((file_path) => world.use('Write', { file_path, content: 'x' })), 'done')
    const onPermission = ({ detail }) => detail.includes('yes.txt')
    const run = await world.run(oneCall(), { onPermission })
    expect(paths.map(existsSync)).toEqual([true, false, false])
    expect(run.of('permission-asked').map(({ tool }) => tool)).toEqual(['Write', 'Write'])
    expect(run.denials).toEqual([
      { tool: 'Write', count: 1, flag: '--allow write' },
      { tool: 'Write', count: 1, flag: '--allow-path .mcp.json' },
    ])
  })

  it('shell: runs a command with the listed variables only, and nothing that it started outlives the call', async () => {
    const world = setUp(() => '')
    const command =
      'nohup sleep 600 >/dev/null 2>&1 & echo "agent=$CORDON_AGENT listed=$LISTED unlisted=$UNLISTED in $PWD"; env | grep _API_KEY='
    world.model.script = byTurn(world.use('Bash', { command }), 'done')
    const run = await world.run(oneCall(), { policy: { allow: 'shell', network: true } })
    expect(triesOf(run)).toEqual(['ok'])
    expect(offersWeb(world.last())).toBe(!lacks.includes('web-search'))
    expect(world.last().toolResults[0]).toContain(`agent=1 listed=yes unlisted= in ${world.cwd}`)
    expect(world.last().toolResults[0]).not.toContain('dummy-key')
    expect(world.newProcesses()).toEqual([])
  })

  it('shell: stopping the run ends a command that is under way, and counts what was used', async () => {
    const world = setUp(() => '')
    world.model.script = byTurn(
      world.use('Bash', { command: 'true' }),
      world.use('Bash', { command: 'touch started; sleep 600' }),
    )
    const run = world.start(oneCall(), { policy: { allow: 'shell' } })
    await expect.poll(() => existsSync(join(world.cwd, 'started')), { timeout: 90_000 }).toBe(true)
    run.stop()
    expect((await run.outcome).usage.inputTokens).toBeGreaterThanOrEqual(10)
    expect(readdirSync(world.cwd)).toEqual(['started'])
    expect(world.newProcesses()).toEqual([])
  })
}
