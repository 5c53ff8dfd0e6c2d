// 200 agents on the `api` back end, with instructions, skills and two MCP servers, and without. Both are whole commands.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { cordonRun } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { withModel } from '../model.mjs'
import { judged, table } from '../report.mjs'
import { fanOut } from '../scripts.mjs'

const { script, expected } = fanOut(200)
const server = { command: process.execPath, args: [fileURLToPath(new URL('../mcp-server.mjs', import.meta.url))] }
const FLAGS = ['--trust-project', '--allow-mcp', 'tickets,wiki']

const words = (lines) => 'Keep each function short, and name it for what it does.\n'.repeat(lines)
const FILES = {
  'CLAUDE.md': `${words(60)}@docs/style.md`,
  'docs/style.md': `${words(30)}THE-LAST-RULE`,
  '.claude/rules/tests.md': words(10),
  ...Object.fromEntries(
    ['lint', 'test', 'ship'].map((name) => [
      `.claude/skills/${name}/SKILL.md`,
      `---\ndescription: How to ${name}\n---\n${words(40)}`,
    ]),
  ),
}

const sample = (isGiven) => () =>
  withModel(async (place) => {
    for (const [name, text] of Object.entries(FILES)) {
      mkdirSync(dirname(join(place.folder, name)), { recursive: true })
      writeFileSync(join(place.folder, name), text)
    }
    writeFileSync(
      join(place.env.HOME, '.claude.json'),
      JSON.stringify({ mcpServers: { tickets: server, wiki: server } }),
    )
    execFileSync('git', ['init', '-q'], { cwd: place.folder, env: place.env })
    const { ms, stdout } = await cordonRun(
      script,
      ['--backend', 'api', '--concurrency', '16', ...(isGiven ? FLAGS : [])],
      place,
    ).done
    assert.deepEqual(JSON.parse(stdout), expected)
    const sent = JSON.stringify(place.lastRequest())
    for (const mark of ['THE-LAST-RULE', 'How to lint', 'mcp__tickets__find', 'mcp__wiki__find'])
      assert.equal(sent.includes(mark), isGiven)
    return ms
  })

export async function measure(rounds = 9) {
  const { given, bare } = await interleave({ given: sample(true), bare: sample(false) }, { rounds, warmUps: 1 })
  table(
    ['200 agents', 'With instructions and two MCP servers', 'Without', 'With to without'],
    [['ms', spread(given), spread(bare), judged(median(given) / median(bare), { atMost: 1.15 })]],
  )
}
