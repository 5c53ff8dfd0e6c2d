// The estimate of what a script's agents need.
import { execFileSync } from 'node:child_process'
import { describe, expect, test } from 'vitest'
import { commandLine, leastFlags } from '../../src/check/needs/flags.js'
import { findSigns } from '../../src/check/needs/signs.js'
import { checkPolicy } from '../../src/policy/policy.js'
import { cliWorld } from '../support/cli.js'
import { checkBody, META } from './support.js'

const has = (text, wanted) => findSigns(text).some(({ need }) => need === wanted)
const needsOf = async (body, options?) => (await checkBody(body, options)).needs
const asking = (prompt) => needsOf(`await agent(${JSON.stringify(prompt)})`)

describe('words', () => {
  test.each([
    'Run `git diff main` and list the bugs',
    'Compare with git -C sub --no-pager log -3',
    'Run the whole test suite.',
    'Execute: make lint',
    'Run `frobnicate all` first',
    'Your last step is `hugo --minify`.',
    'Try python3 tools/count.py on it',
    'go test ./... has to be green',
    'Use Bash to count the lines',
    'Make sure that the tests still pass',
    'Review the uncommitted changes',
    'Do not guess, run the tests',
    "Don't edit anything. Run pytest",
    'Never edit files; run `cargo clippy`',
    'If it does not compile, run `tsc`',
    'Without changing any file, run the linter',
    'Read it and then commit your work',
    'Never commit without running `npm test`',
    'Do not modify files (you may run git diff)',
    'Verify by running the test suite',
    'Use the gh CLI to find the issue',
    'Check what `make test` says',
    '确保测试通过',
    'Ejecuta las pruebas y resume los fallos',
    'Rode os testes',
    'Exécutez les tests unitaires',
    'Führe die Tests aus',
    'Bitte alle Tests ausführen',
    'Esegui i test',
    'Voer de tests uit',
    'Kör testerna',
    'Uruchom testy',
    'Запусти все тесты',
    'Testleri çalıştır',
    'Jalankan semua tes',
    'Hãy chạy kiểm thử',
    '请运行所有测试并报告结果',
    '先用git diff查看改动',
    'テストを実行して結果を返してください',
    '테스트를 실행하고 결과를 알려줘',
    'شغل الاختبارات',
    'सभी टेस्ट चलाएं',
    'Review PR #12',
    'Examine origin/main...HEAD',
    'Which files changed on this branch?',
    'Rebase onto main',
    'Commit when done',
    'Post a comment on the PR',
    'All tests must pass',
    'Fix the failing tests',
    'Reproduce the crash',
    'Profile the hot path',
    'Run hugo and report warnings',
    'Verify with `lake build`',
    'Call scripts/check.sh',
    'Query it with psql',
    'Revisa los cambios de esta rama',
    'Vérifie que les tests passent',
    'Сделай коммит',
    '审查当前分支的改动',
    '変更をコミットしてください',
  ])('%s: runs', (text) => expect(has(text, 'run')).toBe(true))

  test.each([
    'Do not run the tests',
    'Never run `npm test` or git push',
    'Do not edit files, run tests, or commit',
    'Judge it without running `cargo build`',
    'You must not use Bash',
    'Do NOT:\n- edit files\n- run the tests',
    'Run no commands',
    'Explain how to run the tests',
    'Does the README mention it? It says `npm install`.',
    'Review this git diff for bugs',
    'Here is the output of `git log`',
    'Look for command injection in the shell scripts',
    'Read Cargo.toml, and the pytest conventions',
    'Go build a case for it, and go test your idea',
    'In this run the tests are out of scope',
    'Look for patterns such as `git push --force`',
    'Run through each test and judge it',
    'Read the tests, and make test names clearer in your answer',
    'コマンド実行の脆弱性を探せ',
    'No ejecutes las pruebas ni git diff',
    'Não execute os testes',
    'Ne lancez pas les tests',
    'Führe keine Tests aus',
    'Führe die Tests nicht aus',
    'Не запускай тесты',
    '不要运行测试',
    'テストは実行しないでください',
    '테스트를 실행하지 마세요',
    'Testleri çalıştırma',
    'Do the task.',
    'Review this pull request description',
    'Describe steps to reproduce the bug',
    'Commit to one answer',
    'Merge the findings',
    'Profile the target customer',
    'Do not touch the working tree',
    'A service that is built with Python',
    '提交你的答案',
  ])('%s: does not run', (text) => expect(has(text, 'run')).toBe(false))

  test.each([
    ['Fix the bug in the parser', true],
    ['Write the report to out/report.md', true],
    ['Read it, then update README.md', true],
    ['Corrige los errores', true],
    ['バグを修正してください', true],
    ['Write a short report', false],
    ['Suggest how to fix the bug', false],
    ['Do not modify any files', false],
    ['Fix the grammar of this sentence', false],
  ])('%s: writes is %s', (text, writes) => expect(has(text, 'write')).toBe(writes))

  test.each([
    ['Fetch https://API.example.com:8443/v1 with WebFetch', { hosts: ['api.example.com:8443'] }],
    ['Use WebFetch on https://a.example/x', { hosts: ['a.example'], web: false }],
    ['Our site is https://a.example', { hosts: [] }],
    ['Fetch https://good.example@evil.example/', { hosts: [] }],
    ['Search the web for prior art', { web: true, run: false }],
    ['Run `gh pr view 3`, then git push', { run: true, outside: ['gh pr view:*', 'git push:*'] }],
    ['Run the tests. Never git push.', { run: true, outside: [] }],
    ['Update CLAUDE.md, and follow AGENTS.md', { paths: ['CLAUDE.md'], write: true }],
    ['Add a job to .github/workflows/ci.yml.', { paths: ['.github/workflows/ci.yml'] }],
    ['Edit .git/config and read ~/.ssh/id_rsa', { paths: [] }],
    ['Call mcp__tickets__getIssue, and use the wiki MCP server', { mcp: ['tickets__getIssue', 'wiki'] }],
    ['Use the release-notes skill, then run /deploy', { skills: ['deploy', 'release-notes'], run: false }],
  ])('%s', async (prompt, needs) => expect(await asking(prompt)).toMatchObject(needs))
})

test('a command that is named is not lost to the range after it', () =>
  expect(findSigns('Run git diff main...HEAD')).toContainEqual(expect.objectContaining({ value: 'git diff' })))

describe('where the words stand', () => {
  test.each([
    ["const P = 'Run the tests'; await agent(P)", true],
    ['const ask = (x) => `Run the tests of ${x}`; await agent(ask(args))', true],
    ["return parallel([{ task: 'Run the linter' }].map((t) => () => agent(t.task)))", true],
    ["await agent('Run gi' + 't di' + 'ff')", true],
    ["const WHAT = 'tests'; await agent(`Run the ${WHAT}`)", true],
    ["await agent('a', { schema: { description: 'Run the tests to learn this' } })", true],
    ["log(await agent('Run the tests'))", true],
    ["return { answer: await agent('Run the tests') }", true],
    ["const log = (text) => agent(text); await log('Run the tests')", true],
    ["await agent('a', { tools: ['Bash(git diff:*)'] })", true],
    ["await agent('Run the tests', { agentType: 'Explore' })", true],
    ["// Run the tests\nawait agent('a')", false],
    ["log('Run the tests'); phase('Run the tests'); await agent('a', { label: 'Run the tests' })", false],
    ["const NEXT = 'Run the tests'; await agent('a'); console.log(NEXT); return { next: 'Run the tests' }", false],
    ["if ((await agent('a')).includes('npm test')) throw new Error('Run the tests')", false],
    ["await agent(['Do not', 'run the tests'].join(' '))", false],
    ["await agent('Run the tests', { tools: ['Read'] }); await agent('b')", false],
    ["const P = 'Run the tests'; await agent(P, { disallowedTools: ['Bash'] })", false],
    ["return 'Run the tests'", false],
    ["await agent('a', { schema: { type: 'object', properties: { exitCode: { type: 'number' } } } })", true],
    ['await agent(`Gate: ${args.testCommand}`)', true],
    ["await agent('a'); log(`Gate: ${args.testCommand}`); return { exitCode: {} }", false],
  ])('%s', async (body, run) => expect((await needsOf(body)).run).toBe(run))

  test.each(['\n', '\r\n'])('a claim has the line and column of its words, past escapes and %j', async (end) => {
    const { evidence } = await needsOf(`await agent(\`a\\n\\u{1f600}\\x41\${args}${end}b\\${end}\\tsee git status\`)`)
    expect(evidence).toEqual([
      { need: 'run', value: 'git status', file: 'workflow.js', line: 4, column: 7, excerpt: '\\tsee git status`)' },
    ])
  })

  test('a flood of one need hides no other, and the report stays small', async () => {
    const flood = Array.from({ length: 3000 }, (_, n) => `Fetch https://h${n}.example`).join('\n')
    const needs = await asking(`${flood}\nRun git push`)
    expect([needs.hosts.length, needs.outside]).toEqual([100, ['git push:*']])
  })
})

describe('definitions', () => {
  const agentTypes = [
    { name: 'tester', instructions: 'Be brief.\nRun the tests.' },
    { name: 'reader', instructions: 'Run the tests.', tools: ['Read'] },
    { name: 'editor', instructions: '', tools: ['Edit'] },
  ]
  test.each([
    ["await agent('a', { agentType: 'tester' })", { run: true, evidence: [{ file: 'agent type tester', line: 2 }] }],
    ["await agent('Run the linter', { agentType: 'reader' })", { run: false, definitions: ['reader'] }],
    ["for (const agentType of ['editor']) await agent('a', { agentType })", { write: true, definitions: ['editor'] }],
    ["await agent('tester')", { run: false, definitions: [] }],
    ["await agent('Fix the bug', { agentType: 'Plan' })", { write: false }],
  ])('%s', async (body, needs) => expect(await needsOf(body, { agentTypes })).toMatchObject(needs))

  test('the same script is judged again when they change', async () => {
    const body = "await agent('a', { agentType: 'tester' })"
    expect([(await needsOf(body, { agentTypes })).run, (await needsOf(body)).run]).toEqual([true, false])
    expect((await checkBody(body, { agentTypes: ['tester'] })).diagnostics).toMatchObject([{ code: 'invalid-options' }])
  })

  test("the command reads their files and the script's children, and ends with a line that runs without a warning", async () => {
    const world = cliWorld({
      'w.js': `${META}await agent('a', { agentType: 'tester' })\nawait workflow({ scriptPath: 'child.js' })`,
      'child.js': `${META}await agent('Update CLAUDE.md')`,
      '.claude/agents/tester.md': '\ufeff---\r\nname: tester\r\n---\r\n\r\nBe brief.\r\nRun `gh pr checks`.\r\n',
    })
    const [{ needs, commandLine: line }] = JSON.parse((await world.run(['check', 'w.js', '--json'])).stdout).files
    expect(needs.evidence).toContainEqual(expect.objectContaining({ file: '.claude/agents/tester.md', line: 6 }))
    expect(line).toBe(
      "cordon run w.js --allow write --allow-run --allow-outside 'gh pr checks:*' --allow-path CLAUDE.md",
    )
    const [{ results }] = JSON.parse((await world.run(['check', 'w.js', '--sarif'])).stdout).runs
    const notes = results.filter(({ ruleId }) => ruleId === 'estimated-need')
    expect(notes.map(({ properties }) => properties)).toContainEqual({ need: 'path', value: 'CLAUDE.md' })
    const { stdout } = await world.run([...wordsOf(line).slice(1), '--backend', 'rehearsal', '--json'])
    expect(JSON.parse(stdout).status).toBe('completed')
    expect(stdout).not.toContain('seems to need')
  })
})

const wordsOf = (line) =>
  execFileSync('sh', ['-c', `printf '%s\\n' ${line}`], { encoding: 'utf8' })
    .trimEnd()
    .split('\n')

test('the command line is the same words to a shell, and a policy that can be read, whatever the script holds', async () => {
  const tails = ['$(echo x)', '`echo x`', "';echo x;'", '\x1b[2J', '\n--allow shell', '*', '\u212a', '/../..', ':99999']
  const starts = ['Fetch https://a.example', 'Update .claude/a', 'Call mcp__a', 'Run gh pr view', 'Run git push']
  const needs = await asking(starts.flatMap((start) => tails.map((tail) => start + tail)).join('\n\n'))
  const words = wordsOf(commandLine("-it's $(a).js", leastFlags(needs)))
  expect(words.slice(0, 3)).toEqual(['cordon', 'run', "./-it's $(a).js"])
  expect(words.slice(3).filter((word) => !word.startsWith('--allow'))).toEqual([
    ...['write', 'a.example', 'a.examplek', 'gh pr view:*', 'git push:*', '.claude/a', 'a'],
  ])
  await checkPolicy({ ...needs, allow: 'write' }, '/project')
  expect(commandLine('a\x1b[2J\n.js', [])).toBe('cordon run SCRIPT')
})
