import { chmodSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { writeFiles } from '../support/cli.js'
import { git } from '../support/repository.js'

export const lines = (count: number, edits: Record<number, string> = {}) =>
  Array.from({ length: count }, (_, at) => `${edits[at] ?? `line ${at}`}\n`).join('')

export const BASE = {
  '.gitignore': '*.log\n',
  '.gitattributes': '*.bat text eol=crlf\n',
  'a.txt': lines(20),
  'dos.txt': '\ufeffone\r\ntwo\r\n',
  'run.bat': 'one\r\ntwo\r\n',
  'image.bin': Buffer.from([0, 1, 2, 255]),
  'latin.txt': Buffer.from('caf\xe9\n', 'latin1'),
  'src/b.txt': 'b\n',
  'lib/b.txt': 'other b\n',
}

const ODD = [
  'with space.txt',
  'a b/a b',
  '-rf',
  'naïve 日本.txt',
  'tab\tand "quote"',
  'new\nline',
  '*',
  ':(top)x',
  'b\\c',
]

/** Each kind of change that an agent can make to `BASE`, with the paths that it touches. */
export const EDITS: [name: string, edit: (cwd: string) => void, files: string[]][] = [
  ['an edit of the same size', (cwd) => writeFiles(cwd, { 'src/b.txt': 'c\n' }), ['src/b.txt']],
  ['new and empty files', (cwd) => writeFiles(cwd, { 'x/y/z': 'no newline', empty: '' }), ['empty', 'x/y/z']],
  ['a deletion', (cwd) => rmSync(join(cwd, 'src'), { recursive: true }), ['src/b.txt']],
  ['a rename', (cwd) => renameSync(join(cwd, 'a.txt'), join(cwd, 'é b.txt')), ['a.txt', 'é b.txt']],
  ['binary data', (cwd) => writeFiles(cwd, { 'image.bin': Buffer.from([0, 9, 254]) }), ['image.bin']],
  ['Latin-1 text', (cwd) => writeFiles(cwd, { 'latin.txt': Buffer.from('th\xe9\n', 'latin1') }), ['latin.txt']],
  ['CRLF and a BOM', (cwd) => writeFiles(cwd, { 'dos.txt': '\ufeffone\r\n2 \r\n' }), ['dos.txt']],
  ['CRLF by attribute', (cwd) => writeFiles(cwd, { 'run.bat': 'one\r\n2\r\n' }), ['run.bat']],
  ['a mode', (cwd) => chmodSync(join(cwd, 'a.txt'), 0o755), ['a.txt']],
  ['a link', (cwd) => symlinkSync('a.txt', join(cwd, 'link')), ['link']],
  ['odd names', (cwd) => writeFiles(cwd, Object.fromEntries(ODD.map((name) => [name, name]))), ODD],
  [
    'text that looks like a patch',
    (cwd) => writeFiles(cwd, { 'p.diff': 'diff --git a/q b/q\nx\rrename to r\n' }),
    ['p.diff'],
  ],
  [
    'a file that becomes a folder, and the reverse',
    (cwd) => {
      for (const name of ['a.txt', 'src']) rmSync(join(cwd, name), { recursive: true })
      writeFiles(cwd, { 'a.txt/inner': 'inner\n', src: 'file\n' })
    },
    ['a.txt', 'a.txt/inner', 'src', 'src/b.txt'],
  ],
  [
    'a folder that becomes a link',
    (cwd) => {
      rmSync(join(cwd, 'src'), { recursive: true })
      symlinkSync('lib', join(cwd, 'src'))
    },
    ['src', 'src/b.txt'],
  ],
  [
    'commits, with an ignored file added by force',
    (cwd) => {
      writeFiles(cwd, { 'src/b.txt': 'committed\n', 'kept.log': 'kept\n' })
      git(cwd, 'switch', '-qc', 'topic')
      git(cwd, 'add', '-f', '.')
      git(cwd, 'commit', '-qm', 'Work')
      writeFiles(cwd, { later: 'not committed\n' })
    },
    ['kept.log', 'later', 'src/b.txt'],
  ],
  [
    'a repository made inside',
    (cwd) => {
      writeFiles(cwd, { 'app/main.js': 'main\n', 'app/deep/er.js': 'deeper\n' })
      for (const name of ['app', 'app/deep']) git(join(cwd, name), 'init', '-q')
    },
    ['app/deep/er.js', 'app/main.js'],
  ],
]
