// The real agent CLIs as clients, each set up by its line in docs/start-embedding.md, in a fresh home.
import { exec } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, cliWorld, writeFiles } from '../support/cli.js'
import { startFakeModel } from '../support/fake-model/index.js'
import { claudeEnvironment, codexEnvironment, geminiEnvironment } from '../support/tools.js'

const PAGE = readFileSync(new URL('../../docs/start-embedding.md', import.meta.url), 'utf8')
const TOOL = 'mcp__cordon__run_workflow'
const INPUT = {
  script: "return { words: (await agent('Summarise ' + args.file)).split(' ').length }",
  args: '{"file":"a.txt"}',
}

/** The client's model makes `calls` in turn. The workflow's own agent gets seven words. */
async function setUp(cli, environmentOf, ...calls) {
  const model = await startFakeModel((request) => {
    if (request.userText.includes('Summarise a.txt')) return 'these seven words stay inside the workflow'
    const call = calls[request.turn]
    return call ? { toolCalls: [call] } : 'Done.'
  })
  onTestFinished(() => model.close())
  const world = cliWorld()
  const env = { ...world.env, ...environmentOf(world.home, model.url) }
  // Clients hand a server little of their environment, so the program on PATH brings this test's along.
  // The key is left out: it must arrive as the page says.
  const bin = join(world.root, 'bin')
  const exported = Object.entries(env).flatMap(([name, value]) =>
    name.endsWith('_API_KEY') ? [] : `${name}='${value}'`,
  )
  mkdirSync(bin)
  writeFileSync(join(bin, 'cordon'), `#!/bin/sh\n${exported.join(' ')} exec node '${CLI}' "$@" --yes\n`, {
    mode: 0o755,
  })
  env.PATH = [bin, env.PATH].join(delimiter)
  const shell = (command) => promisify(exec)(`${command} </dev/null`, { cwd: world.project, env })
  const [line] = new RegExp(`^${cli} mcp add .*`, 'm').exec(PAGE)
  await shell(cli === 'gemini' ? line.replace('mcp add', `$& ${/`(-e .*?)`/.exec(PAGE)[1]}`) : line)
  const told = () =>
    model.requests
      .flatMap(({ toolResults }) => toolResults)
      .join('\n')
      .replaceAll('\\', '')
  return { shell, told }
}

function expectResultAlone(told) {
  expect(told).toContain('"status":"completed","result":{"words":7}')
  expect(told).not.toContain('seven words')
}

test('claude, with its own Workflow tool off, runs a workflow and gets its result', async () => {
  const script = "export const meta = { name: 'own', description: 'Own' }\nreturn 1"
  const { shell, told } = await setUp(
    'claude',
    claudeEnvironment,
    { name: 'Workflow', input: { script } },
    { name: 'ToolSearch', input: { query: `select:${TOOL}` } },
    { name: TOOL, input: INPUT },
  )
  const [, withoutOwn] = /Turn it off with `(.*?)`/.exec(PAGE)
  await shell(`MCP_TIMEOUT=100000 ${withoutOwn} -p 'Use a workflow' --allowedTools Workflow ${TOOL}`)
  expect(told()).toContain('No such tool available: Workflow')
  expectResultAlone(told())
})

function codexWithProvider(home, url) {
  const provider = `name = "fake"\nbase_url = "${url}/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"`
  writeFiles(home, { '.codex/config.toml': `model_provider = "fake"\n[model_providers.fake]\n${provider}\n` })
  return codexEnvironment(home, url)
}

/** Its model calls tools from JavaScript. */
const CODEX_CALL = {
  name: 'exec',
  input: `// @exec: {"yield_time_ms": 100000}\ntext(await tools.${TOOL}(${JSON.stringify(INPUT)}))`,
}
const CODEX_SETTINGS = [
  'default_tools_approval_mode="approve"',
  'env_vars=["OPENAI_API_KEY"]',
  // Otherwise its first turn goes ahead without a server that is slow to start.
  'required=true',
  'startup_timeout_sec=100',
]
const CODEX = `codex exec --skip-git-repo-check ${CODEX_SETTINGS.map((one) => `-c 'mcp_servers.cordon.${one}'`).join(' ')}`

test('codex runs a workflow and gets its result', async () => {
  const { shell, told } = await setUp('codex', codexWithProvider, CODEX_CALL)
  await shell(`${CODEX} 'Use a workflow'`)
  expectResultAlone(told())
})

test('gemini runs a workflow and gets its result', { timeout: 300_000 }, async () => {
  const environment = (home, url) =>
    geminiEnvironment(home, url, { security: { auth: { selectedType: 'gemini-api-key' } } })
  const call = { name: 'mcp_cordon_run_workflow', input: { ...INPUT, wait_for_previous: true } }
  const { shell, told } = await setUp('gemini', environment, call)
  await shell("gemini --skip-trust --yolo -p 'Use a workflow'")
  expectResultAlone(told())
})
