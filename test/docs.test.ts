// The manual, read and followed. Other tests run the guide's scripts, the embedding host and the `mcp add` lines.
import { execFile } from 'node:child_process'
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import GithubSlugger from 'github-slugger'
import { marked } from 'marked'
import { describe, expect, test } from 'vitest'
import { packagePath } from '../src/common/locations.js'
import { CLI, cliWorld, writeFiles } from './support/cli.js'
import { commit, git } from './support/repository.js'

const read = (path: string) => readFileSync(packagePath(path), 'utf8')
const MANUAL = readdirSync(packagePath('docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))
const PAGES = ['README.md', 'SECURITY.md', ...MANUAL]

function tokensOf(page: string, ...types: string[]) {
  const found = []
  marked.walkTokens(marked.lexer(read(page)), (token) => void (types.includes(token.type) && found.push(token)))
  return found
}

const blocksOf = (page: string, language: string): string[] =>
  tokensOf(page, 'code').flatMap(({ lang, text }) => (lang === language ? text : []))

const linksOf = (page: string): string[] =>
  tokensOf(page, 'link', 'image').flatMap(({ href }) => (href.includes('://') ? [] : href))

function resolves(page: string, link: string) {
  const [path, anchor] = link.split('#')
  const target = path ? join(dirname(page), path) : page
  if (!existsSync(packagePath(target))) return false
  const slugger = new GithubSlugger()
  return anchor === undefined || tokensOf(target, 'heading').some(({ text }) => slugger.slug(text) === anchor)
}

describe('what the pages point to', () => {
  test.each(PAGES)('each link and anchor of %s resolves', (page) => {
    expect(linksOf(page).filter((link) => !resolves(page, link))).toEqual([])
  })

  test('the README links to each page', () => {
    expect(linksOf('README.md')).toEqual(expect.arrayContaining(MANUAL))
  })

  test('each npm script and each path of the repository is there', () => {
    const text = PAGES.map(read).join('\n')
    const { scripts } = JSON.parse(read('package.json'))
    expect(Object.keys(scripts)).toEqual(expect.arrayContaining(text.match(/(?<=npm run )[\w:-]+/g)))
    const paths = text.match(/(?<=`)(bench|fixtures|schemas|scripts|src|test)\/[\w./-]*(?=`)/g)
    expect(paths.filter((path) => !existsSync(packagePath(path)))).toEqual([])
  })
})

/** Commands that are not run here. Any other line of an `sh` block is. */
const NOT_RUN = {
  'sets up or tests the checkout': /^(npm |\.ci\/run)/,
  'is a form to fill in': /<run>|\[(run|--)|HASH|5be0/,
  'needs a model': /^cordon write |--backend api/,
  'needs an agent CLI': /^\w+ mcp add |--backend acp/,
  'needs a Temporal server': /^temporal |TEMPORAL_ADDRESS|^cordon worker /,
  'runs the whole suite':
    /^cordon conformance( --engine '[^']*')?$|^adapters=|^node dist\/cordon\.js conformance|--feature resume/,
}

/** What stands in for a model, for the reader's yes, and for their engine. */
const STAND_INS: [RegExp, string][] = [
  [/--backend claude/, '--backend rehearsal'],
  [/my-model"$/, '$& --yes'],
  [/--engine '…'/, `--engine '"$NODE" "$TOY_ENGINE"'`],
  // The toy engine is not meant to pass every case.
  [/pipeline\/ 5\.4$/, '$& || test $? = 1'],
]

function commandsOf(page: string) {
  const commands = blocksOf(page, 'sh')
    // What follows a run on Temporal needs that run.
    .filter((block) => !block.includes('--backend temporal'))
    .flatMap((block) => block.replaceAll('\\\n', '').split('\n'))
    .map((line) => line.replace(/\s+# .*/, ''))
    .filter((line) => !Object.values(NOT_RUN).some((pattern) => pattern.test(line)))
    .map((line) => STAND_INS.reduce((text, [pattern, standIn]) => text.replace(pattern, standIn), line))
  return [...new Set(commands)]
}

/** A reader's machine: the sample project in git, with the files that the pages mention, and `cordon` on PATH. */
function reader() {
  const world = cliWorld()
  cpSync(packagePath('fixtures/sample-project'), world.project, { recursive: true })
  const [todos, secondOpinion] = blocksOf('docs/guide.md', 'js')
  const programs = {
    '../bin/cordon': 'exec "$NODE" "$CORDON_CLI" "$@"',
    // A model can fit only a schema that it is shown.
    '../bin/my-model': `grep -q '"required":\\["files"\\]' && echo '{"files":[]}'`,
    'my-agent': 'my-model',
  }
  for (const [path, body] of Object.entries(programs)) {
    writeFiles(world.project, { [path]: `#!/bin/sh\n${body}\n` })
    chmodSync(join(world.project, path), 0o755)
  }
  git(world.project, 'init', '-q')
  commit(world.project, {
    'routes.js': blocksOf('README.md', 'js')[0],
    'todos.js': todos,
    'draft.js': secondOpinion,
    'workflows/todos.js': todos,
    'audit.js': read('fixtures/workflows/audit.js'),
    'plan.js': todos,
    'apply.js': "export const meta = { name: 'apply', description: 'Applies' }\nreturn { planned: args.notes.length }",
  })
  const env = {
    ...world.env,
    PATH: [join(world.root, 'bin'), world.env.PATH].join(delimiter),
    NODE: process.execPath,
    CORDON_CLI: CLI,
    TOY_ENGINE: packagePath('test/conformance/toy/main.mjs'),
    CORDON_BACKEND: 'rehearsal',
  }

  /** Rejects at the first command that fails, and otherwise gives all that they printed. */
  async function follow(commands: string[]) {
    const options = { cwd: world.project, env }
    const running = promisify(execFile)('bash', ['--norc', '-exo', 'pipefail', '-c', commands.join('\n')], options)
    running.child.stdin.end()
    const { stdout, stderr } = await running
    return stdout + stderr.replace(/^\++ .*/gm, '')
  }
  return { ...world, follow }
}

/** For each page with commands: what a reader has done before it, and what its commands then print. */
const FOLLOWED: Record<string, { before?: string; prints: (string | RegExp)[] }> = {
  'README.md': { prints: ['routes.js: ok', '[{"file":"src/routes.js","routes":["made-up', '1 result is reused'] },
  'docs/backends.md': { prints: ['Running audit on command'] },
  'docs/cli.md': {
    prints: ['"status":"completed"', 'finds it as: audit', 'finds it as: second-opinion', /disableWorkflows +true/],
  },
  'docs/guide.md': { prints: ['todos.js: ok', '"notRead":[]', /\{"planned":[1-3]\}/] },
  'docs/resume.md': { before: 'cordon run audit.js', prints: [/completed +audit/, /(\d+) agents \(\1 reused\)/] },
  'docs/review.md': { prints: ['Completed in'] },
  'docs/start-conformance.md': { prints: [/^all +\d\d +\d +0$/m] },
  'docs/start-embedding.md': { prints: ['{"type":"run-started"', '{"type":"run-ended","status":"completed"'] },
  'docs/start-reviewing.md': { prints: ['audit.js: ok', 'ok, as locked in', /(?:Completed in.*){2}/s] },
  'docs/terminal.md': { prints: [/(?:Completed in.*){2}/s] },
  'docs/worktrees.md': { prints: [/By phase: .* Migrate \d/, 'The run has no patches'] },
}

describe('the commands of a page run, in its order', () => {
  test('every page with a command is followed', () => {
    expect(PAGES.filter((page) => !(page in FOLLOWED)).flatMap(commandsOf)).toEqual([])
  })

  test.each(Object.entries(FOLLOWED))('%s', async (page, { before = '', prints }) => {
    const printed = await reader().follow([before, ...commandsOf(page)])
    for (const wanted of prints) expect(printed).toMatch(wanted)
  })
})

test("the settings page's file and agent definition are read as it says", async () => {
  const { project, home, follow } = reader()
  writeFiles(home, { '.claude/settings.json': blocksOf('docs/settings.md', 'json')[0] })
  writeFiles(project, {
    '.claude/agents/any.md': blocksOf('docs/settings.md', 'markdown')[0],
    'ask.js': "await agent('Refute this', { agentType: 'critic' })",
  })
  const printed = await follow(['cordon run ask.js --events'])
  const [started, queued] = printed.split('\n', 2).map((line) => JSON.parse(line))
  expect(started.limits.agents).toBe(200)
  expect(queued).toMatchObject({ model: 'opus', tools: ['Read', 'Grep'] })
})

test("the resume page's library example previews a run, and resumes it with no agent", async () => {
  const { project, runsDir, follow } = reader()
  const example = blocksOf('docs/resume.md', 'js')[0].replace("'cordon'", JSON.stringify(packagePath('dist/index.js')))
  writeFiles(project, {
    'host.mjs': `const source = "return agent('A')", runsDir = ${JSON.stringify(runsDir)}
      const backend = async () => (console.log('Asked'), { text: 'B' })\n${example}`,
  })
  expect(await follow(['"$NODE" host.mjs'])).toMatch(/^Asked\s*$/)
  const journal = readFileSync(join(runsDir, readdirSync(runsDir)[0], 'journal.jsonl'), 'utf8')
  expect(journal.match(/"status":"completed"/g)).toHaveLength(2)
})

test("the review page's CI job takes its lock from the protected branch", async () => {
  const { project, follow } = reader()
  const [locking] = read('docs/review.md').match(/cordon lock review [^`]*/)
  const job = blocksOf('docs/review.md', 'bash')[0].replace('claude', 'rehearsal')
  await follow([`${locking} --yes`])
  commit(project, { 'a.txt': 'On main.' })
  git(project, 'update-ref', 'refs/remotes/origin/main', 'HEAD')
  commit(project, { 'review.lock.json': 'Not a lock.' })
  expect(await follow([job, 'cat review.json review.html'])).toMatch(/^\{".*<h1>review /s)
  commit(project, {
    '.claude/workflows/review.js': "export const meta = { name: 'review', description: 'Mine' }\nreturn []",
  })
  await expect(follow([job])).rejects.toMatchObject({ code: 2, stderr: expect.stringContaining('lock-mismatch') })
})

test("the review page's unit test passes in vitest", async () => {
  const { project, follow } = reader()
  writeFiles(project, { 'routes.test.mjs': blocksOf('docs/review.md', 'js')[0] })
  mkdirSync(join(project, 'node_modules'))
  symlinkSync(packagePath(), join(project, 'node_modules/cordon'))
  symlinkSync(packagePath('node_modules/vitest'), join(project, 'node_modules/vitest'))
  // An installed package is not transformed, and a linked one would be.
  writeFiles(project, { 'vitest.config.mjs': 'export default { test: { server: { deps: { external: [/dist/] } } } }' })
  const printed = await follow(['NO_COLOR=1 "$NODE" node_modules/vitest/vitest.mjs run routes'])
  expect(printed).toMatch(/Tests +1 passed/)
})
