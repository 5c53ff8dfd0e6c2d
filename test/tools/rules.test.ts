import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { describe, expect, it, vi } from 'vitest'
import { readBytes, writeText } from '../../src/tools/disk.js'
import { loadSettings } from '../../src/workspace/settings/load.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { makeRepository } from '../support/repository.js'
import { finishRun, watchRun } from '../support/run.js'
import { promptOf, scripted, serve, toolWorld } from './support.js'

const read = (file_path) => ['Read', { file_path }]
const write = (file_path) => ['Write', { file_path, content: 'new' }]
const containing = (...words: string[]) => words.map((word) => expect.stringContaining(word))

describe('before the run', () => {
  it.each([
    { deny: ['git push'] },
    { deny: ['Read()'] },
    { hosts: ['https://example.com/'] },
    { outside: ['gh pr view | cat'] },
    { outside: ['./deploy.sh'] },
    { paths: ['../x'] },
    { paths: ['.git/hooks/*'] },
  ])('%j is an error', async (policy) => {
    expect(await toolWorld().use([], { policy })).toMatchObject({ status: 'refused', error: { code: 'invalid-rule' } })
  })

  it.each([{ run: true }, { deny: ['Bash'] }])('%j refuses a back end that is only told the policy', async (policy) => {
    expect(await finishRun("return agent('A')", { policy })).toMatchObject({
      requests: [],
      error: { code: 'policy-unenforceable' },
    })
  })

  it('such a back end gets nothing from a partial grant or a list, and each is named', async () => {
    const policy = { allow: 'shell', hosts: ['example.com'] }
    const { requests, warnings } = await finishRun("return agent('A', { tools: ['Bash(git diff:*)'] })", { policy })
    expect(requests).toMatchObject([{ tools: [], limitedTools: undefined }])
    expect(warnings).toEqual(containing('--allow-host gives nothing', 'Bash(git diff:*)'))
  })

  it('a confined Bash is never among the tools that a back end may give itself', async () => {
    const { requests } = await toolWorld().use([], { policy: { run: true } })
    expect(requests).toMatchObject([{ tools: ['Read', 'Glob', 'Grep'], limitedTools: ['Bash'] }])
  })

  it('approval hears what a policy leaves open, and what it passes over', async () => {
    const policy = { allow: 'shell', run: true, outside: ['npm test', 'gh pr view:*'], deny: ['Reed(x)'] }
    const warnings = []
    await toolWorld().use([], { policy, approve: (plan) => warnings.push(...plan.warnings) < 0 })
    expect(warnings).toEqual(containing('Reed(x)', 'any file', "the project's code", 'no effect'))
  })
})

describe('denials', () => {
  it('outrank every grant, and hold in a worktree', async () => {
    const { cwd } = makeRepository({ 'private/a': 'HIDDEN', 'gen/a': 'old', 'CLAUDE.md': '' })
    const policy = {
      allow: 'shell',
      paths: ['CLAUDE.md'],
      deny: [`Read(/${cwd}/private/**)`, 'Edit(gen)', 'Write(/CLAUDE.md)', 'Bash(touch:*)'],
    }
    const uses = [
      read('private/a'),
      write('private/b'),
      read('gen/a'),
      write('gen/a'),
      write('CLAUDE.md'),
      'true && touch x',
    ]
    const { results, denials, patches } = await toolWorld().use(uses, { cwd, policy }, { isolation: 'worktree' })
    expect(results).toEqual(
      containing('denies it', 'denies it', 'old', 'Edit(gen)', 'Write(/CLAUDE.md)', 'Bash(touch:*)'),
    )
    expect([patches, denials.filter(({ flag }) => flag)]).toEqual([[], []])
  })

  it("of a project's `cordon` settings hold in a run below its root", async () => {
    const world = toolWorld()
    const policy = { deny: ['Read(app/private/**)', 'Read(/app/b)', 'Bash(date)'] }
    const files = { 'app/private/a': 'HIDDEN', 'app/b': 'HIDDEN', 'app/c': 'shown' }
    const root = makeRepository({ ...files, '.claude/settings.json': JSON.stringify({ cordon: { policy } }) }).cwd
    const cwd = `${root}/app`
    const { values } = await loadSettings(cwd, { managed: tempDir() })
    const { results } = await world.use(['private/a', 'b', 'c'].map(read), { cwd, policy: values.policy })
    expect(results).toEqual(containing('denies it', 'denies it', 'shown'))
  })

  it('are never put to a person', async () => {
    const world = toolWorld({}, { permissions: { deny: ['Bash(rm *)', 'Write', 'WebFetch(domain:example.com)'] } })
    const uses = ['rm x', write('x'), ['WebFetch', { url: 'https://EXAMPLE.com./' }]]
    const { of, denials } = await world.use(uses, { onPermission: () => true })
    expect(of('permission-asked')).toEqual([])
    expect(denials).toEqual(['Bash', 'Write', 'WebFetch'].map((tool) => ({ tool, count: 1 })))
  })

  it("in a definition take only that part, and a reader's commands change nothing", async () => {
    const world = toolWorld()
    const agentTypes = [{ name: 'careful', instructions: '', disallowedTools: ['Bash(rm:*)'] }]
    const options = { agentTypes, policy: { allow: 'write', run: true } }
    expect((await world.use(['touch a', 'rm a'], options, { agentType: 'careful' })).results[1]).toContain('Bash(rm:*)')
    expect((await world.use(['touch b; ls'], options, { agentType: 'Explore' })).results).toEqual(['a\nb'])
    expect(readdirSync(world.cwd)).toEqual(['a'])
  })

  it('count a hidden file that a command looked for, and name the flag for it', async () => {
    const { denials } = await toolWorld({ '.env': '' }).use(['cat .env absent.key'], { policy: { run: true } })
    expect(denials).toEqual([{ tool: 'Bash', count: 1, flag: '--allow-path .env' }])
  })

  it('name the narrowest flag, and none that a ceiling or the call rules out', async () => {
    const uses = [
      'ls',
      ['WebFetch', { url: 'https://example.com/a' }],
      ['WebSearch', { query: 'a' }],
      write('a'),
      read('.env'),
    ]
    const flags = async (options, call?) => (await toolWorld().use(uses, options, call)).denials.map(({ flag }) => flag)
    expect(await flags({})).toEqual([
      '--allow-run',
      '--allow-host example.com',
      '--allow-network',
      '--allow write',
      '--allow-path .env',
    ])
    const ceiling = { allow: 'read', run: false, network: false, hosts: [], paths: [] }
    expect(await flags({ ceiling })).toEqual(uses.map(() => undefined))
    expect(await flags({}, { tools: ['Read', 'Bash(ls)'] })).toEqual([
      '--allow-run',
      undefined,
      undefined,
      undefined,
      '--allow-path .env',
    ])
  })
})

it('holds a partial grant of a file tool to its paths', async () => {
  const world = toolWorld({ 'src/a': 'A', 'b/src/a': 'HIDDEN' })
  const uses = [
    read('src/a'),
    read('b'),
    ['Glob', { pattern: '../*', path: 'src' }],
    write('docs/a.md'),
    write('src/a'),
  ]
  const { results } = await world.use(
    uses,
    { policy: { allow: 'write' } },
    { tools: ['Read(./src/**)', 'Glob(./src)', 'Write(docs/*.md)'] },
  )
  expect(results).toEqual(containing('1\tA', 'only', 'only', 'Wrote', 'only'))
})

describe('commands outside the wall', () => {
  it("get the operator's environment and their words as they are, and no shell", async () => {
    const world = toolWorld()
    vi.stubEnv('OPERATOR_TOKEN', 'TOKEN')
    const policy = { run: true, outside: ['printenv OPERATOR_TOKEN', 'Bash(printf *)'] }
    const uses = [
      'printenv OPERATOR_TOKEN',
      'printenv OPERATOR_TOKEN HOME',
      `printf '%s|' '$HOME; *' "a b"`,
      'printf "$OPERATOR_TOKEN."',
    ]
    const { results, of } = await world.use(uses, { policy })
    expect(of('tool-ended').map(({ ran }) => ran)).toEqual(['outside', 'wall', 'outside', 'wall'])
    expect([results[0], results[2]]).toEqual(['TOKEN', '$HOME; *|a b|'])
    expect(results[3]).toMatch(/^\.\nThis ran inside the wall/)
  })

  it('never come from the project, through PATH or a link', async () => {
    const [bin, mark] = [tempDir(), `${tempDir()}/ran`]
    const world = toolWorld({ 'bin/mytool': `#!/bin/sh\ntouch ${mark}` })
    chmodSync(`${world.cwd}/bin/mytool`, 0o755)
    symlinkSync(`${world.cwd}/bin/mytool`, `${bin}/linked`)
    vi.stubEnv('PATH', `${world.cwd}/bin:${bin}:${process.env.PATH}`)
    const { results, denials } = await world.use(['mytool', 'linked', 'ls'], {
      policy: { outside: ['mytool', 'linked'] },
    })
    expect(results).toEqual(containing('outside the project', 'outside the project', 'only these run'))
    expect([existsSync(mark), denials]).toEqual([false, [{ tool: 'Bash', count: 1, flag: '--allow-run' }]])
  })

  it('end at the limits of time and output, as an open shell does', async () => {
    const uses = [['Bash', { command: 'sleep 600', timeout: 50 }], 'yes']
    const { results } = await toolWorld().use(uses, { policy: { outside: ['sleep:*', 'yes'] } })
    expect(results).toEqual(containing('time limit of 0.05 s', 'limit on output'))
    expect(results[1].length).toBeLessThan(31_000)
  })
})

it('takes one answer for the run for all who wait and all who come later, and for that tool alone', async () => {
  const { cwd } = toolWorld()
  const answers = []
  const script = `await parallel([${[...'abcd'].map((name) => `() => agent(${promptOf([write(name)])})`)}])
    return agent(${promptOf([write('later'), 'ls'])})`
  const onPermission = ({ tool }) => tool === 'Write' && new Promise((resolve) => answers.push(resolve))
  const run = watchRun(script, { backend: scripted, cwd, onPermission })
  await vi.waitFor(() => expect(answers).toHaveLength(4), 60_000)
  answers[0]('run')
  expect((await run.outcome).denials).toEqual([{ tool: 'Bash', count: 1, flag: '--allow-run' }])
  expect(readdirSync(cwd)).toEqual([...'abcd', 'later'])
  expect(run.of('permission-asked').map(({ tool }) => tool)).toEqual([...Array(4).fill('Write'), 'Bash'])
})

it('gives only the wall for a yes to every command, and an open shell for a yes to one', async () => {
  const ran = async (answer) =>
    (await toolWorld().use(['true'], { onPermission: () => answer })).of('tool-ended').map((event) => event.ran)
  expect([await ran('run'), await ran(true)]).toEqual([['wall'], ['shell']])
})

it("a project's settings add no grant, and take no denial away", async () => {
  const policy = { hosts: ['example.com'], outside: ['ls'], paths: ['**'], deny: [] }
  const { cwd } = toolWorld({ '.claude/settings.json': JSON.stringify({ cordon: { policy } }) })
  const { values } = await loadSettings(cwd, { managed: tempDir(), flags: { policy: { deny: ['Grep'] } } })
  expect(values.policy).toEqual({ hosts: [], outside: [], paths: [], deny: ['Grep'] })
})

it('journals what each use read and wrote, and keeps the scratch folder over a resume', async () => {
  const world = toolWorld({ 'a.txt': 'abc' })
  const options = { policy: { allow: 'write' }, runsDir: tempDir() }
  const first = await world.use([read('a.txt'), read('missing'), write('b/c')], options)
  expect(first.of('tool-ended')).toMatchObject([
    { read: [{ path: 'a.txt', sha256: 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad' }] },
    { failed: true, read: [{ path: 'missing', sha256: null }] },
    { wrote: ['b/c'] },
  ])
  const runDir = `${options.runsDir}/${first.runId}`
  const resumed = { ...options, resume: first.runId }
  await world.use([write(`${runDir}/scratch/note`)], resumed)
  const { results } = await world.use([read(`${runDir}/scratch/note`), read(`${runDir}/journal.jsonl`)], resumed)
  expect(results).toEqual(containing('new', 'outside the project'))
})

it('opens nothing through a folder that became a link after it was judged', () => {
  const [scratch, home] = [tempDir(), tempDir()]
  writeFiles(home, { secret: 'HIDDEN' })
  symlinkSync(home, `${scratch}/folder`)
  expect(() => readBytes(`${scratch}/folder/secret`)).toThrow('path changed')
  for (const name of ['secret', 'new/file']) expect(() => writeText(`${scratch}/folder/${name}`, 'planted')).toThrow()
  expect([readdirSync(home), readFileSync(`${home}/secret`, 'utf8')]).toEqual([['secret'], 'HIDDEN'])
})

describe('WebFetch', () => {
  const fetch = (host, path = '') => ['WebFetch', { url: `http://${host}/${path}`, prompt: 'What is it?' }]

  it('gives a page as Markdown, and judges each redirect', async () => {
    let reached = 0
    const closed = await serve((_, response) => response.end(`HIDDEN ${reached++}`))
    const other = await serve((_, response) =>
      response.setHeader('content-type', 'text/html').end('<h1>Title</h1><script>HIDDEN</script><a href="/b">link</a>'),
    )
    const first = await serve(({ url }, response) => {
      const location =
        { '/other': `http://${other}/`, '/closed': `http://${closed}/`, '/file': 'file:///etc/passwd' }[url] ?? url
      response.writeHead(302, { location }).end()
    })
    const uses = ['other', 'closed', 'file', 'loop'].map((path) => fetch(first, path))
    const { results, denials, of } = await toolWorld().use(uses, { policy: { hosts: [first, other] } })
    expect(results).toEqual(
      containing('# Title\n\n[link](/b)', 'not an allowed host', 'no http or https', 'more than 10'),
    )
    expect([reached, denials[0]]).toEqual([0, { tool: 'WebFetch', count: 1, flag: `--allow-host ${closed}` }])
    expect(of('tool-ended')[0].hosts).toEqual([first, other])
  })

  it('does not reach this machine under --allow-network, or by a yes, however it is spelt', async () => {
    let reached = 0
    const [, port] = (await serve((_, response) => response.end(String(reached++)))).split(':')
    const uses = ['127.0.0.1', 'localhost', 'LOCALHOST.', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', '0'].map(
      (host) => fetch(`${host}:${port}`),
    )
    for (const options of [{ policy: { network: true } }, { onPermission: () => true }]) {
      expect((await toolWorld().use(uses, options)).of('tool-denied')).toHaveLength(uses.length)
    }
    expect(reached).toBe(0)
  })

  it('bounds a page, and tells of an error', async () => {
    const host = await serve(({ url }, response) =>
      response.writeHead(url === '/gone' ? 404 : 200).end('x'.repeat({ '/long': 70_000, '/huge': 11 << 20 }[url] ?? 1)),
    )
    const { results } = await toolWorld().use(
      ['long', 'huge', 'gone'].map((path) => fetch(host, path)),
      { policy: { hosts: [host] } },
    )
    expect(results).toEqual(containing('Go on from offset 60000', 'larger than', 'status 404'))
  })
})
