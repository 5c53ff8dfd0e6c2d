import { execFileSync } from 'node:child_process'
import { chmodSync, linkSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { expect, it } from 'vitest'
import { inThread } from '../../src/tools/threads.js'
import { apiWorld, call } from '../backends/api/support.js'
import { tempDir, writeFiles } from '../support/cli.js'

const WRITING = { tools: ['Read', 'Edit', 'Write'] }

async function project(files = {}) {
  const world = await apiWorld('anthropic')
  writeFiles(world.cwd, files)
  return { ...world, text: (name) => readFileSync(`${world.cwd}/${name}`, 'utf8') }
}

it('reads a file as people save it, a part at a time', async () => {
  const { use } = await project({ 'dos.txt': '\ufeffone\r\ntwo\r\nthree', 'empty.txt': '' })
  const { results } = await use([
    call('Read', { file_path: 'dos.txt' }),
    call('Read', { file_path: 'dos.txt', offset: 2, limit: 1 }),
    call('Read', { file_path: 'empty.txt', offset: null }),
  ])
  expect(results).toEqual([
    '1\tone\n2\ttwo\n3\tthree',
    '2\ttwo\nThe file has 3 lines. Go on from offset 3.',
    'The file has 0 lines.',
  ])
})

it('tells the model of its mistakes, and counts only a tool that it lacks as a denial', async () => {
  const { use, cwd } = await project({ 'a.png': Buffer.from([1, 0, 2]) })
  execFileSync('mkfifo', [`${cwd}/pipe`])
  const reads = ['missing.txt', '.', 'a.png', 'pipe'].map((file_path) => call('Read', { file_path }))
  const { results, reported } = await use([
    ...reads,
    call('Read', {}),
    call('Grep', { pattern: '(' }),
    call('toString', {}),
  ])
  const words = ['ENOENT', 'folder', 'binary', 'not a file', 'file_path', 'Invalid regular expression', 'no tool named']
  expect(results).toEqual(words.map((word) => expect.stringContaining(word)))
  expect(reported('denied')).toMatchObject([{ tool: 'toString', flag: undefined }])
})

it('finds files and lines, and enters node_modules only when asked to', async () => {
  const { use, cwd } = await project({
    'src/a.ts': 'let Two\r\n',
    'src/x/b.tsx': 'two',
    'node_modules/m/c.ts': 'two',
    '.gitignore': 'src',
  })
  const { results } = await use([
    call('Glob', { pattern: '**/*.{ts,tsx}' }),
    call('Glob', { pattern: `${cwd}/src/*.ts` }),
    call('Glob', { pattern: '*/*.ts', path: 'node_modules' }),
    call('Glob', { pattern: 'nowhere/**' }),
    call('Grep', { pattern: 'two$' }),
    call('Grep', { pattern: 'two$', '-i': true, glob: '*.ts' }),
    call('Grep', { pattern: '(?i)TWO', path: 'src', output_mode: 'files_with_matches' }),
  ])
  const skipped = '\n(Not searched, unless a path names them: node_modules.)'
  expect(results).toEqual([
    `src/a.ts\nsrc/x/b.tsx${skipped}`,
    'src/a.ts',
    'node_modules/m/c.ts',
    'Nothing matches.',
    `a.txt:2:two\nsrc/x/b.tsx:1:two${skipped}`,
    `src/a.ts:1:let Two${skipped}`,
    'src/a.ts\nsrc/x/b.tsx',
  ])
})

it('shows nothing that is secret or outside the project', async () => {
  const { use, cwd, top } = await project({ '.env': 'SECRET', 'certs/a.pem': 'SECRET' })
  symlinkSync('../outside', `${cwd}/folder`)
  symlinkSync('../outside/a.txt', `${cwd}/file`)
  symlinkSync('.env', `${cwd}/notes`)
  const refused = [
    ...['.env', 'notes', 'file', 'folder/a.txt', `${top}/outside/a.txt`].map((file_path) =>
      call('Read', { file_path }),
    ),
    ...['../**', 'folder/*', `${top}/**`].map((pattern) => call('Glob', { pattern })),
    ...['..', 'folder', 'certs/a.pem'].map((path) => call('Grep', { pattern: '.', path })),
  ]
  const { results, reported } = await use([
    call('Glob', { pattern: '**' }),
    call('Glob', { pattern: '{..,folder}/**' }),
    call('Grep', { pattern: 'SECRET|OUTSIDE' }),
    ...refused,
  ])
  expect(results).toEqual([
    'a.txt\n(Not searched, as closed to you by the policy: 5 paths.)',
    'Nothing matches.\n(Not searched, as closed to you by the policy: 1 path.)',
    'Nothing matches.\n(Not searched, as closed to you by the policy: 5 paths.)',
    ...refused.map(() => expect.stringContaining('You may not read')),
  ])
  expect(reported('denied')).toHaveLength(refused.length)
})

it('bounds what it shows, and says so', async () => {
  const { use } = await project({
    'wide.txt': `${'x'.repeat(1e6)}needle`,
    'long.txt': `${'y'.repeat(100)}\n`.repeat(5000),
  })
  const { results } = await use([
    call('Read', { file_path: 'long.txt' }),
    call('Grep', { pattern: 'y' }),
    call('Grep', { pattern: 'needle' }),
  ])
  expect(Math.max(...results.map(({ length }) => length))).toBeLessThan(60_100)
  expect(results).toEqual([
    expect.stringMatching(/Go on from offset \d+\.$/),
    expect.stringMatching(/There are more/),
    expect.stringMatching(/^wide.txt:1:…x+needle$/),
  ])
})

it.each([
  ['grep', '^(a+)+b'],
  ['glob', `${'*a'.repeat(30)}*b`],
])('ends a %s that would take for ever, while the host and other searches go on', async (task: 'grep', pattern) => {
  const root = tempDir()
  writeFiles(root, { ['a'.repeat(100)]: 'a'.repeat(100) })
  const stop = new AbortController()
  const search = (job, timeLimitMs) => inThread({ root, start: root, rules: {}, ...job }, stop.signal, timeLimitMs)
  const endless = search({ task, input: { pattern } }, 600_000)
  expect(await search({ task: 'glob', input: { pattern: '*' } }, 600_000)).toBe('a'.repeat(100))
  await expect(search({ task, input: { pattern } }, 200)).rejects.toThrow('took too long')
  stop.abort(new Error('stopped'))
  await expect(endless).rejects.toThrow('stopped')
})

it('edits a file and keeps its BOM, line ends and mode', async () => {
  const { use, cwd, text } = await project({
    'run.sh': '\ufeffone\r\ntwo\r\ntwo\r\n',
    'old.txt': Buffer.from('caf\xe9', 'latin1'),
  })
  chmodSync(`${cwd}/run.sh`, 0o755)
  const edit = (old_string, new_string, more = {}) =>
    call('Edit', { file_path: 'run.sh', old_string, new_string, ...more })
  const { results } = await use(
    [edit('two', '2'), edit('one\ntwo', '$&\nx'), edit('absent', ''), edit('caf', '', { file_path: 'old.txt' })],
    WRITING,
  )
  expect(results).toEqual(
    ['occurs 2 times', 'Made 1 replacement', 'not in the file', 'not UTF-8'].map((words) =>
      expect.stringContaining(words),
    ),
  )
  expect(text('run.sh')).toBe('\ufeff$&\r\nx\r\ntwo\r\n')
  expect(statSync(`${cwd}/run.sh`).mode & 0o777).toBe(0o755)
})

it('writes inside the project only, through no link, and never to configuration', async () => {
  const { use, cwd, top, text } = await project()
  symlinkSync('../outside/new.txt', `${cwd}/dangling`)
  linkSync(`${top}/outside/a.txt`, `${cwd}/hard`)
  const paths = ['new/b.txt', 'hard', 'dangling', '../outside/b.txt', '.git/hooks/pre-commit', '.claude/settings.json']
  const { reported } = await use(
    paths.map((file_path) => call('Write', { file_path, content: 'new' })),
    WRITING,
  )
  expect(reported('denied').map(({ detail }) => detail)).toEqual(paths.slice(2))
  expect([text('new/b.txt'), text('hard'), text('../outside/a.txt')]).toEqual(['new', 'new', 'OUTSIDE'])
  expect([readdirSync(`${top}/outside`), readdirSync(cwd)]).toEqual([['a.txt'], ['a.txt', 'dangling', 'hard', 'new']])
})

it('takes brackets in a glob for the names of folders too', async () => {
  const { use } = await project({
    'app/(auth)/a.tsx': 'x',
    'app/(auth)/[id]/b.tsx': 'x',
    'app/[...all]/c.tsx': 'x',
    'app/i/d.tsx': '',
  })
  const patterns = ['app/(auth)/*.tsx', '**/(auth)/[id]/*', 'app/[...all]/c.tsx', 'app/[a-z]/*.@(tsx|js)', './app/i/*']
  const { results } = await use([
    ...patterns.map((pattern) => call('Glob', { pattern })),
    call('Grep', { pattern: 'x', glob: 'app/(auth)/*' }),
  ])
  expect(results).toEqual([
    'app/(auth)/a.tsx',
    'app/(auth)/[id]/b.tsx',
    'app/[...all]/c.tsx',
    'app/i/d.tsx',
    'app/i/d.tsx',
    'app/(auth)/a.tsx:1:x',
  ])
})

it('searches and reads source with a NUL in it, and names all that it passes over', async () => {
  const { use, cwd } = await project({
    'nul.js': '// \0\nevil()',
    'wide.js': Buffer.from('\ufeffevil()', 'utf16le'),
    'src/__pycache__/x.js': 'evil()',
    'sub/.git/x.js': 'evil()',
  })
  symlinkSync('src', `${cwd}/link`)
  const { results } = await use([
    call('Grep', { pattern: 'evil' }),
    call('Read', { file_path: 'nul.js' }),
    call('Glob', { pattern: 'src/**/__pycache__/*' }),
  ])
  expect(results[0].split('\n')).toEqual([
    'nul.js:2:evil()',
    '(Not searched, as links to folders, which a path can name: link.)',
    '(Not searched, unless a path names them: src/__pycache__, sub/.git.)',
    '(Not searched, as binary, huge or unreadable: wide.js.)',
  ])
  expect(results.slice(1)).toEqual(['1\t// ␀\n2\tevil()', 'src/__pycache__/x.js'])
})

it("takes Grep's options as Claude Code's models write them", async () => {
  const { use } = await project({ 'a.py': 'a\nb1\nc\nb2\ne\nf', 'b.mjs': 'b3', 'b.test.mjs': 'é' })
  const grep = (more) => call('Grep', { pattern: 'b\\d', ...more })
  const { results } = await use([
    grep({ type: 'py', '-C': 1, '-n': true }),
    grep({ output_mode: 'count', glob: '*.py,*.mjs' }),
    grep({ offset: 1, head_limit: 1 }),
    grep({ pattern: 'c.b[[:digit:]]', multiline: true }),
    grep({ pattern: '\\p{L}', type: 'js', glob: '!b.mjs' }),
  ])
  expect(results).toEqual([
    'a.py-1-a\na.py:2:b1\na.py-3-c\na.py:4:b2\na.py-5-e',
    'a.py:2\nb.mjs:1',
    'a.py:4:b2\nThere are more. Narrow the search to see them.',
    'a.py:3:c\na.py:4:b2',
    'b.test.mjs:1:é',
  ])
})

it('finds what ripgrep would, and says why when it looked at nothing', async () => {
  const { use } = await project({
    'a.py': 'def größe(x):\n  привет = {a-b}\neval(\r x)\nlast\n',
    'empty.py': '',
    'src/RUN.SH': 'marker',
  })
  const cases = [
    [{ pattern: 'def \\w+\\(' }, 'a.py:1'],
    [{ pattern: 'def [\\w-]+\\(' }, 'a.py:1'],
    [{ pattern: '\\bпривет\\b' }, 'a.py:2'],
    [{ pattern: '\\p{Cyrillic}+ \\= {a\\-b}' }, 'a.py:2'],
    [{ pattern: '\\pL\\x{df}' }, 'a.py:1'],
    [{ pattern: '[]{]a' }, 'a.py:2'],
    [{ pattern: '\\<last\\>' }, 'a.py:4'],
    [{ pattern: '\\Alast\\z' }, 'a.py:4'],
    [{ pattern: 'eval\\(.*x' }, 'a.py:3'],
    [{ pattern: 'x\\):\\n\\s+пр' }, 'a.py:1 a.py:2'],
    [{ pattern: 'last\\n|\\A$', multiline: true }, 'a.py:4'],
    [{ pattern: 'marker', type: 'bash' }, 'src/RUN.SH:1'],
    [{ pattern: 'marker', glob: '/src/*' }, 'src/RUN.SH:1'],
    [{ pattern: 'marker', type: 'scripts' }, 'No file has that type or fits that glob, so none was searched.'],
    [{ pattern: 'marker', offset: 1 }, 'Nothing matches past offset 1.'],
  ]
  const { results } = await use(cases.map(([input]) => call('Grep', input)))
  const places = (text) => text.match(/^[\w/.]+:\d+/gm)?.join(' ') ?? text
  expect(results.map(places)).toEqual(cases.map(([, found]) => found))
})

it("edits a notebook's cells", async () => {
  const cell = (id, source) => ({ id, cell_type: 'code', source, metadata: {}, execution_count: 1, outputs: ['old'] })
  const { use, text } = await project({
    'a.ipynb': JSON.stringify({ nbformat_minor: 5, cells: [cell('x', 'a'), cell('y', 'b')] }),
  })
  const edit = (more) => call('NotebookEdit', { notebook_path: 'a.ipynb', new_source: 'new', ...more })
  const edits = [
    { cell_id: 'y' },
    { cell_id: 'y', edit_mode: 'insert', cell_type: 'markdown' },
    { cell_id: 'cell-0', edit_mode: 'delete' },
    { cell_id: 'z' },
  ]
  expect((await use(edits.map(edit), { tools: ['NotebookEdit'] })).results.at(-1)).toContain('No cell')
  expect(JSON.parse(text('a.ipynb')).cells).toEqual([
    { ...cell('y', 'new'), execution_count: null, outputs: [] },
    { id: expect.any(String), cell_type: 'markdown', source: 'new', metadata: {} },
  ])
})
