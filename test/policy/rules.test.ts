import { symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { describe, expect, it } from 'vitest'
import {
  denyingRule,
  grantsLine,
  literalWords,
  matchesOutside,
  parseOutside,
  readCommandLine,
} from '../../src/policy/commands.js'
import { hostGuard, namesDomain, parseHost } from '../../src/policy/hosts.js'
import { pathGuard } from '../../src/policy/path-guard.js'
import { portableRules, ruleMatcher } from '../../src/policy/path-patterns.js'
import { sharedPolicy } from '../../src/policy/policy.js'
import { parseRule } from '../../src/policy/rules.js'
import { tempDir, writeFiles } from '../support/cli.js'

it.each([
  ...['', 'git push', './private/**', 'Bash(', 'Bash(a) b', 'Read()', 'Read(a) Read(b)', 'Read(a),Bash(b)', 'Bash(:*)'],
  ...[
    'Bash(git:* push)',
    'Bash(command:rm *)',
    'WebFetch(example.com)',
    'WebFetch(domain:https://a.com)',
    'WebSearch(a)',
  ],
])('cannot read the rule %j', (text) => expect(() => parseRule(text)).toThrow('cannot be read'))

it.each([
  [' bash( git push:* ) ', ['Bash']],
  ['MultiEdit(a)', ['Edit']],
  ['Web*', ['WebFetch', 'WebSearch']],
  ['mcp__server__tool', []],
  ['Agent(Explore)', []],
])('reads %j', (text, tools) => expect(parseRule(text).tools).toEqual(tools))

describe('a Bash rule', () => {
  const denies = (rule, line) => denyingRule([parseRule(rule)], readCommandLine(line)) !== undefined
  const grants = (line) => grantsLine([parseRule('Bash(git diff:*)'), parseRule('Bash(head)')], readCommandLine(line))

  it.each([
    ...[
      'git push',
      'git  push -f',
      'a && git push',
      'a; git push &',
      'a | git push',
      'a\ngit push',
      '(git push)',
      'echo $(git push)',
    ],
    ...[
      'echo "`git push`"',
      'cat <(git push)',
      'for a in b; do git push; done',
      'cat <<E\n$(git push)\nE',
      '"git" pu\\sh',
      'A=1 git push',
    ],
    ...[
      '/usr/bin/git push',
      'env A=1 timeout 5 git push',
      'git -C sub -c a=b push',
      "bash -lc 'cd a && git push'",
      'eval git push',
      'f() { git push; }',
    ],
  ])('denies %j', (line) =>
    expect(['Bash(git push:*)', 'Bash(git push *)'].map((rule) => denies(rule, line))).toEqual([true, true]),
  )

  it.each(['git pushy', 'echo git push', 'git commit -m "git push"', 'a # git push', "cat <<'E'\n$(git push)\nE"])(
    'lets %j be',
    (line) => expect(denies('Bash(git push:*)', line)).toBe(false),
  )

  it('matches exactly without a wildcard, and anywhere with one', () => {
    expect(['rm -rf', 'rm -rf a'].map((line) => denies('Bash(rm -rf)', line))).toEqual([true, false])
    expect(denies('Bash(git * --force)', 'git push origin --force')).toBe(true)
    expect(denies('Bash(curl * | sh)', 'cd a; curl b | sh')).toBe(true)
  })

  it.each([
    'git diff',
    'git diff main -- "a b" 2>&1 | head',
    'git diff $(git diff) 2>/dev/null',
    'git diff && git diff "$A"',
  ])('grants %j', (line) => expect(grants(line)).toBe(true))

  it.each([
    ...[
      'git diff; touch x',
      'git diff\ntouch x',
      'git diff $(touch x)',
      'git diff `touch x`',
      'git diff > x',
      '{ git diff; } >> x',
      'git diff >& x',
    ],
    ...[
      'PAGER=evil git diff',
      'PATH=.; git diff',
      'git difftool',
      './git diff',
      'git diff | head -n 1',
      'git() { head; }; git diff',
      '',
      '$a',
    ],
    ...['git diff ${a:-$(touch x)}', 'git diff ${a@P}', '(( a )); git diff', 'for PATH in .; do git diff; done'],
  ])('does not grant %j', (line) => expect(grants(line)).toBe(false))

  it('takes a line that bash could not read for none', () => {
    expect(['git diff "', 'if a', 'echo $(', `${'('.repeat(50_000)}a`].map(readCommandLine)).toEqual(
      Array(4).fill(undefined),
    )
  })
})

describe('an outside rule', () => {
  it.each([
    ...[
      'gh a; b',
      'gh a && b',
      'gh a | b',
      'gh a &',
      'gh a\nb',
      'gh $A',
      'gh "$A"',
      'gh $(a)',
      'gh `a`',
      'gh *',
      'gh a?',
      'gh [ab]',
      'gh {a,b}',
    ],
    ...[
      'gh ~',
      'gh ~/a',
      'gh a=~/b',
      'gh > a',
      'gh < a',
      'gh 2>&1',
      'A=1 gh',
      '(gh)',
      '! gh',
      'time gh',
      'gh <(a)',
      'gh $((1))',
      "gh $'a'",
      'gh <<< a',
    ],
  ])('never matches %j', (line) => expect(literalWords(line)).toBeUndefined())

  it('matches whole words', () => {
    const matches = (rule, line) => matchesOutside(parseOutside(rule), literalWords(line))
    const lines = [
      'gh pr view',
      `gh 'pr' "view" 1 --jq '.a | *' HEAD~1`,
      'gh pr viewer',
      'gh "pr view"',
      './gh pr view',
    ]
    expect(lines.map((line) => matches('gh pr view:*', line))).toEqual([true, true, false, false, false])
    expect(lines.map((line) => matches('gh pr view', line))).toEqual([true, false, false, false, false])
  })
})

describe('a path rule', () => {
  it.each([
    ['./private/**', ['private', 'private/a/.b', 'PRIVATE/a', 'private/a\nb', 'sub/private/a'], ['private2/a', 'a']],
    ['private', ['private/a', 'sub/private'], ['privates']],
    ['secrets/', ['secrets/a', 'sub/secrets/a'], ['a']],
    ['*.log', ['a.log', 'sub/.b.LOG'], ['a.logs']],
    ['/src/*.ts', ['src/a.ts'], ['src/sub/a.ts', 'sub/src/a.ts']],
    ['app/(auth)/[id]/**', ['app/(auth)/[id]/a'], ['app/auth/x/a']],
    ['**/*.{key,crt}', ['a.crt', 'b/c.key'], ['a.txt']],
    ['//p/x', ['x/a'], ['sub/x']],
    ['/p/x/**', ['x/a'], ['a']],
    ['/p/**', ['p/a'], ['a']],
    ['../p/x', ['x'], ['a']],
  ])('Read(%s) names %j and not %j', (pattern, named, others) => {
    const matches = ruleMatcher(parseRule(`Read(${pattern})`), '/p')
    expect([...named, ...others].filter((path) => matches(`/p/${path}`))).toEqual(named)
  })

  it("starts at the home folder, or at the project's root in a run that starts below it", () => {
    expect(ruleMatcher(parseRule('Read(~/a/**)'), '/p')(`${homedir()}/a/b`)).toBe(true)
    expect(ruleMatcher(parseRule('Read(./sub/private/**)', { base: '/p' }), '/p/sub')('/p/sub/private/a')).toBe(true)
  })

  it('holds through a link, in either direction', () => {
    const cwd = tempDir()
    writeFiles(cwd, { 'private/a': '', 'data/a': '' })
    symlinkSync('private', `${cwd}/innocent`)
    symlinkSync('data', `${cwd}/linked`)
    const guard = pathGuard(cwd, { deny: ['Read(./private/**)', 'Read(./linked/**)'].map((text) => parseRule(text)) })
    expect(['innocent/a', 'data/a', 'other'].map((path) => guard(path, 'read').allowed)).toEqual([false, false, true])
  })

  it('means the same in another checkout', () => {
    const rules = ['Read(//p/a/**)', 'Edit(*.lock)', 'Read(//**/b)', 'Bash(rm:*)', 'Agent(x)'].map((text) =>
      parseRule(text),
    )
    const moved = portableRules(rules, '/p').map((text) => parseRule(text))
    const isNamed = (path) =>
      moved.some((rule) => !rule.tools.includes('Bash') && ruleMatcher(rule, '/q')(`/q/${path}`))
    expect(['a/x', 'c/d.lock', 'c/b', 'c/a/x'].map(isNamed)).toEqual([true, true, true, false])
    expect(moved.at(-1).text).toBe('Bash(rm:*)')
  })
})

it("lifts guarded names for the allowed paths alone, and never for git's folder or Cordon's state", () => {
  const cwd = tempDir()
  const may = (allowed, paths) =>
    paths.filter((path) => pathGuard(cwd, { allowed, protectedFolders: [`${cwd}/runs`] })(path, 'write').allowed)
  expect(may(['CLAUDE.md', '.env.test'], ['CLAUDE.md', '.env.test', 'claude.md', 'sub/CLAUDE.md', '.env'])).toEqual([
    'CLAUDE.md',
    '.env.test',
  ])
  expect(may(['**'], ['.mcp.json', '.git/hooks/a', 'sub/.GIT/config', 'runs/a', 'a/HEAD', '../a'])).toEqual([
    '.mcp.json',
  ])
})

describe('hosts', () => {
  it.each([
    '',
    '*',
    'http://a.com',
    'a.com/b',
    'a.com:0',
    'a.com:99999',
    'a b',
    'a.*.com',
    '*.1.2.3.4',
    'localhost',
    '127.0.0.1',
    'u@a.com',
  ])('cannot read %j', (text) => expect(() => parseHost(text)).toThrow('cannot be read'))

  const allowed = (policy, ...targets) => {
    const guard = hostGuard({ allow: 'read', network: false, ...policy }, [parseRule('WebFetch(domain:bad.a.com)')])
    return targets.filter(
      (target) => !guard.refusal(target.replace(/:\d+$/, ''), Number(/:(\d+)$/.exec(target)?.[1] ?? 443)),
    )
  }

  it('allows a name, a family and a port, and nothing that only looks like one', () => {
    const good = ['x.y.a.com', 'X.A.com.', 'b.com:8443', 'xn--bcher-kva.example', '127.0.0.1:8080']
    const bad = [
      'a.com',
      'xa.com',
      'x.a.com.evil',
      'evil/.a.com',
      'bad.a.com',
      'b.com',
      'x.b.com:8443',
      '127.0.0.1:8081',
    ]
    expect(allowed({ hosts: ['*.a.com', 'B.com:8443', 'bücher.example', 'localhost:8080'] }, ...good, ...bad)).toEqual(
      good,
    )
  })

  it('lets only a leading wildcard of a rule span dots', () => {
    const named = (domain) =>
      ['a.com', 'a.evil.com', 'x.y.a.com'].filter((host) => namesDomain(parseRule(`WebFetch(domain:${domain})`), host))
    expect(['a.*', '*.A.com.', '*'].map(named)).toEqual([
      ['a.com'],
      ['x.y.a.com'],
      ['a.com', 'a.evil.com', 'x.y.a.com'],
    ])
  })

  it('takes the network for public addresses alone', () => {
    const bad = [
      '10.0.0.1',
      '169.254.0.1',
      '[::1]',
      '[::ffff:10.0.0.1]',
      '[fd00::1]',
      '100.64.0.1',
      'localhost',
      'bad.a.com',
    ]
    expect(allowed({ network: true }, 'a.com', '203.0.113.1', ...bad)).toEqual(['a.com', '203.0.113.1'])
  })
})

it('gives what both of two policies allow, and what either denies', async () => {
  const one = { allow: 'shell', network: true, hosts: ['x.a.com', 'b.com'], paths: ['a', 'b'], deny: ['Grep'] } as const
  const other = {
    allow: 'write',
    network: false,
    run: true,
    hosts: ['*.a.com', 'c.com'],
    outside: ['gh'],
    paths: ['b'],
    deny: ['Glob'],
  } as const
  const shared = {
    allow: 'write',
    network: false,
    run: true,
    hosts: ['x.a.com'],
    outside: ['gh'],
    paths: ['b'],
    deny: ['Glob', 'Grep'],
  }
  expect([await sharedPolicy(one, other), await sharedPolicy(other, one)]).toEqual([shared, shared])
  expect(await sharedPolicy(other, { allow: 'write', network: false })).toEqual({
    allow: 'write',
    network: false,
    deny: ['Glob'],
  })
})
