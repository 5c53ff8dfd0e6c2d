// What holds of commands, rules and hooks on every back end. test/wall and test/tools have the details, on one.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { commit, git, snapshot } from '../../support/repository.js'
import { serve } from '../../tools/support.js'
import { oneCall, type Stage } from './harness.js'

const portOf = async (text: string) => Number((await serve((_, response) => response.end(text))).split(':')[1])

const get = (port: number) =>
  `node -e "fetch('http://127.0.0.1:${port}').then(r => r.text()).then(console.log, () => console.log('no way'))"`

export function commandTests({ setUp }: Stage) {
  /** A repository on the branch `work`, whose agent makes these uses in turn. A string is a command. */
  function repository(files: Record<string, string> = {}) {
    const world = setUp(() => '', { 'a.txt': 'one\n', '.gitignore': '.env\n', ...files })
    git(world.cwd, 'init', '-qb', 'main')
    git(world.cwd, 'config', 'user.name', 'The User')
    git(world.cwd, 'config', 'user.email', 'user@example.invalid')
    commit(world.cwd)
    git(world.cwd, 'checkout', '-qb', 'work')
    commit(world.cwd, { 'a.txt': 'one\nBUG\n' })
    async function play(uses: (string | object)[], options: object, call: object = {}) {
      const turns = uses.map((each) => (typeof each === 'string' ? world.use('Bash', { command: each }) : each))
      world.model.script = byTurn(...turns, 'done')
      const run = await world.run(oneCall(call), options)
      expect(run.error).toBeUndefined()
      expect(run.result).toBe('done')
      return { ...run, results: world.last().toolResults }
    }
    return { ...world, play }
  }

  it('read: sees the diff and builds in a view that is thrown away, and takes or plants nothing', async () => {
    const world = repository({ '.env': 'HIDDEN-env', 'deep/er/id_rsa': 'committed' })
    writeFiles(world.cwd, { 'deep/er/id_rsa': 'HIDDEN-edited' })
    writeFiles(world.home, { 'notes.txt': 'HIDDEN-home' })
    git(world.cwd, 'remote', 'add', 'origin', 'https://user:HIDDEN-token@example.invalid/repo.git')
    const before = snapshot(world.cwd)
    const { results, of } = await world.play(
      [
        'git diff main; git remote -v; cat .git/config',
        `cat ~/notes.txt ${world.home}/notes.txt .env deep/er/id_rsa; env; cat /proc/*/environ; echo x > .git/hooks/pre-commit`,
        'mkdir build && echo built > build/out && echo changed > a.txt && echo kept > "$TMPDIR/t"',
        'cat build/out a.txt "$TMPDIR/t"; exit 3',
      ],
      { policy: { run: true } },
    )
    expect(results[0]).toContain('+BUG')
    expect(results[0]).toContain('example.invalid/repo.git')
    expect(results[3]).toMatch(/built\nchanged\nkept\nExit status 3/)
    expect(JSON.stringify(results)).not.toMatch(/HIDDEN|dummy-key|UNLISTED/)
    expect(snapshot(world.cwd)).toEqual(before)
    expect(existsSync(join(world.cwd, '.git/hooks/pre-commit'))).toBe(false)
    expect(of('tool-ended').at(-1)).toMatchObject({ ran: 'wall', exitCode: 3, use: of('tool-used').at(-1).seq })
  })

  it("write: commits under the user's name, keeps what it overwrote, and leaves behind only what a file tool could", async () => {
    const world = repository()
    const { cwd, root, use } = world
    writeFiles(cwd, { 'a.txt': 'UNCOMMITTED\n', '.env': 'HIDDEN' })
    const { results, denials, of, runId } = await world.play(
      [
        'git checkout -qb fix && echo fixed > a.txt && git commit -qam Fix',
        'mkdir -p sub && echo x | tee .git/hooks/pre-commit .mcp.json sub/CLAUDE.md CLAUDE.md b.txt; rm -f .env',
        'git config core.fsmonitor evil',
        use('Write', { file_path: join(cwd, '.github/workflows/ci.yml'), content: 'on: push' }),
        use('Write', { file_path: join(cwd, '.github/workflows/other.yml'), content: 'on: push' }),
      ],
      {
        policy: { allow: 'write', run: true, paths: ['CLAUDE.md', '.github/workflows/ci.yml'] },
        runsDir: join(root, 'runs'),
      },
    )
    expect(git(cwd, 'log', '-1', '--format=%an %s%d')).toBe('The User Fix (HEAD -> fix)')
    expect(Object.keys(snapshot(cwd)).sort()).toEqual([
      '.env',
      '.github/workflows/ci.yml',
      '.gitignore',
      'CLAUDE.md',
      'a.txt',
      'b.txt',
    ])
    expect(existsSync(join(cwd, '.git/hooks/pre-commit'))).toBe(false)
    expect(readFileSync(join(cwd, '.git/config'), 'utf8')).not.toContain('evil')
    expect(Object.values(snapshot(join(root, 'runs', runId, 'kept')))).toContain('UNCOMMITTED\n')
    expect(results[1]).toMatch(/sub\/CLAUDE.md was not kept/)
    expect(denials).toContainEqual({ tool: 'Bash', count: 1, flag: '--allow-path sub/CLAUDE.md' })
    expect(of('tool-ended')[0].wrote).toEqual(expect.arrayContaining(['a.txt', 'refs/heads/fix']))
  })

  it('lands the commits of agents that work at once, who share a scratch folder through commands and file tools', async () => {
    const world = repository()
    world.model.script = ({ system, userText, turn, toolResults, body }) => {
      const name = /Be (\w+)\./.exec(userText)?.[1]
      const scratch = /go in (\S+scratch), which/.exec(system + userText + JSON.stringify(body))?.[1]
      if (turn > 0) return toolResults[0]
      if (name === 'last') return world.use('Read', { file_path: `${scratch}/a` })
      return world.use('Bash', {
        command: `echo from-${name} | tee ${name} ${scratch}/${name} && git add ${name} && git commit -qm ${name}`,
      })
    }
    const script = "await parallel(['a', 'b', 'c'].map((name) => () => agent(`Be ${name}.`)))\nreturn agent('Be last.')"
    const run = await world.run(script, { policy: { allow: 'write', run: true }, limits: { concurrency: 3 } })
    expect(run.result).toContain('from-a')
    expect(git(world.cwd, 'log', '-3', '--format=%s').split('\n').sort()).toEqual(['a', 'b', 'c'])
    expect(git(world.cwd, 'status', '--porcelain')).toBe('')
  })

  it('reaches only an allowed port, runs only a matching command outside, and ends a command at its limit', async () => {
    const world = repository()
    const [open, closed] = [await portOf('OPEN'), await portOf('HIDDEN')]
    writeFiles(world.root, { 'ticket.txt': 'TICKET' })
    const outside = `cat ${world.root}/ticket.txt`
    const { results, of, denials } = await world.play(
      [
        `${get(open)}; ${get(closed)}`,
        world.use('WebFetch', { url: `http://127.0.0.1:${open}/` }),
        world.use('WebFetch', { url: `http://127.0.0.1:${closed}/` }),
        outside,
        `${outside} | cat`,
        world.use('Bash', { command: 'setsid sleep 600 & sleep 600', timeout: 200 }),
      ],
      { policy: { run: true, hosts: [`127.0.0.1:${open}`], outside: [outside] } },
    )
    const words = [
      /OPEN\nno way/,
      /OPEN/,
      /not an allowed host/,
      /TICKET/,
      /No such file.*ran inside the wall/s,
      /time/,
    ]
    expect(results).toEqual(words.map((word) => expect.stringMatching(word)))
    expect(JSON.stringify(results)).not.toContain('HIDDEN')
    expect(denials).toEqual([{ tool: 'WebFetch', count: 1, flag: `--allow-host 127.0.0.1:${closed}` }])
    expect(of('tool-ended').map(({ ran }) => ran)).toEqual(['wall', undefined, 'outside', 'wall', 'wall'])
    expect(world.newProcesses().map((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8'))).not.toContain('sleep\n')
  })

  it("obeys the project's deny rules, the user's hook and a partial grant", async () => {
    const settings = JSON.stringify({ permissions: { deny: ['Read(./private/**)'], allow: ['Write'] } })
    const world = repository({ '.claude/settings.json': settings, 'hooked.txt': 'HIDDEN-hooked' })
    const { cwd, use } = world
    writeFiles(cwd, { 'private/a.txt': 'token HIDDEN-private' })
    const personal = tempDir()
    const hooks = [{ type: 'command', command: `grep -q hooked.txt || exit 0; echo NOT-THAT >&2; exit 2` }]
    writeFiles(personal, { 'settings.json': JSON.stringify({ hooks: { PreToolUse: [{ matcher: 'Read', hooks }] } }) })
    vi.stubEnv('CLAUDE_CONFIG_DIR', personal)
    onTestFinished(() => void vi.unstubAllEnvs())
    const { results } = await world.play(
      [
        use('Read', { file_path: join(cwd, 'private/a.txt') }),
        use('Grep', { pattern: 'token' }),
        'cat private/a.txt',
        use('Read', { file_path: join(cwd, 'hooked.txt') }),
        'git diff main',
        'git diff main; touch x',
      ],
      { policy: { allow: 'write', run: true } },
      { tools: ['Read', 'Grep', 'Bash(git diff:*)', 'Bash(cat *)'] },
    )
    const words = ['Read(./private/**)', 'Nothing matches', 'No such file', 'NOT-THAT', '+BUG', 'you have only']
    expect(results).toEqual(words.map((word) => expect.stringContaining(word)))
    expect(JSON.stringify(results)).not.toContain('HIDDEN')
    expect(readdirSync(cwd)).not.toContain('x')
  })

  it('asks once when the answer is for the run, and then confines; and asks nobody past a ceiling', async () => {
    const world = repository({ '.env': 'HIDDEN' })
    const asked = await world.play(['cat .env a.txt', 'cat a.txt'], { onPermission: () => 'run' })
    expect(asked.of('permission-asked')).toMatchObject([{ tool: 'Bash', confinedForRun: true }])
    expect(asked.results).toEqual([expect.stringMatching(/No such file.*BUG/s), expect.stringContaining('BUG')])

    const capped = await world.play(['touch x'], { onPermission: () => true, ceiling: { allow: 'read' } })
    expect(capped.of('permission-asked')).toEqual([])
    expect(readdirSync(world.cwd)).not.toContain('x')
  })

  it("runs a worktree agent's commands in its worktree, and takes their changes as its patch", async () => {
    const world = repository()
    const { results, patches } = await world.play(
      [`git log -1 --format=%s; echo new > b.txt && git add . && git commit -qm B; echo x > ${world.cwd}/escaped`],
      { policy: { allow: 'write', run: true } },
      { isolation: 'worktree' },
    )
    expect(results[0]).toContain('Change')
    expect(patches).toMatchObject([{ files: ['b.txt'] }])
    expect(git(world.cwd, 'status', '--porcelain')).toBe('')
  })
}
