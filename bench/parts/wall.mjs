// What the wall adds to a command. A command's time is from its `tool-used` to its `tool-ended`, in a real run on `api`.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { respond, serve } from '../../fixtures/conformance/adapters/claude-code-model.mjs'
import { ROOT } from '../../scripts/step.mjs'
import { CLI, timeCommand } from '../commands.mjs'
import { interleave, median, peakMb, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'

const WARM_UPS = 2
const TESTS =
  'node node_modules/vitest/vitest.mjs run --no-cache --configLoader runner test/policy test/backends/shared'

/** 50,000 committed files in 1,000 folders. */
function largeProject({ env }) {
  const { folder } = scratch()
  for (let at = 0; at < 1000; at++) {
    const inner = join(folder, `part-${at % 25}`, `folder-${at}`)
    mkdirSync(inner, { recursive: true })
    for (let file = 0; file < 50; file++) writeFileSync(join(inner, `file-${file}.txt`), `${at} ${file}\n`)
  }
  const commit =
    'git init -q && git add . && git -c gc.auto=0 -c user.name=A -c user.email=a@example.invalid commit -qm A'
  execFileSync('sh', ['-c', `${commit} && sleep 1 && git status`], { cwd: folder, env })
  return folder
}

/** Runs agents who each make these commands in turn. With none, the model takes `waitMs` to answer. */
async function runAgents(place, { agents = 1, commands = [], flags = [], waitMs = 0 }, watch) {
  const server = await serve(async ({ body, response }) => {
    const command = commands[body.messages.length >> 1]
    if (commands.length === 0) await sleep(waitMs)
    respond(
      response,
      body,
      command ? { type: 'tool_use', name: 'Bash', input: { command } } : { type: 'text', text: 'Done.' },
    )
  })
  const script = join(place.env.HOME, 'wall.js')
  writeFileSync(script, `return parallel(Array.from({ length: ${agents} }, (_, at) => () => agent('Task ' + at)))`)
  const env = {
    ...place.env,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
    ANTHROPIC_API_KEY: 'dummy-key',
  }
  const run = timeCommand([process.execPath, CLI, 'run', script, '--yes', '--events', '--backend', 'api', ...flags], {
    ...place,
    env,
  })
  const [{ stdout }, watched] = await Promise.all([run.done, watch?.(run)]).finally(() =>
    server.close().closeAllConnections(),
  )
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const ended = events.filter(({ type }) => type === 'tool-ended')
  assert.deepEqual(
    ended.map(({ ran, exitCode }) => [ran, exitCode]),
    Array(agents * commands.length).fill(['wall', 0]),
  )
  return watched ?? ended.map(({ at, use }) => at - events.find(({ seq }) => seq === use).at)
}

async function confined(place, command, allow, rounds, warmUps = WARM_UPS) {
  const commands = Array(warmUps + rounds).fill(command)
  return (await runAgents(place, { commands, flags: ['--allow', allow, '--allow-run'] })).slice(warmUps)
}

async function plain(place, command, rounds, warmUps = WARM_UPS) {
  const time = async () => (await timeCommand(['bash', '-c', command], place).done).ms
  return (await interleave({ time }, { rounds, warmUps })).time
}

export async function measure(rounds = 21) {
  const { env } = scratch()
  const large = { env, folder: largeProject({ env }) }
  const own = { env, folder: ROOT }
  const peer = [process.execPath, join(ROOT, 'bench/engines/sandbox-runtime.mjs'), String(WARM_UPS + rounds)]
  const row = async (name, beside, time, atMost) => {
    const times = [await time('read'), name.startsWith("Cordon's") ? undefined : await time('write')]
    const slowest = Math.max(...times.filter(Boolean).map(median))
    return [
      name,
      ...times.map((each) => (each ? spread(each) : '')),
      spread(beside),
      judged(slowest / median(beside), { atMost }),
    ]
  }
  const tests = await interleave(
    {
      inside: async () => (await confined(own, TESTS, 'read', 1, 0))[0],
      outside: async () => (await plain(own, TESTS, 1, 0))[0],
    },
    { rounds: Math.min(rounds, 5), warmUps: 1 },
  )
  const underPeer = JSON.parse((await timeCommand(peer, large).done).stdout).slice(WARM_UPS)
  table(
    ['ms', 'Under `read`', 'Under `write`', 'Beside', 'The slower to that'],
    [
      await row('`true`, beside sandbox-runtime', underPeer, (allow) => confined(large, 'true', allow, rounds), 0.25),
      await row(
        '`git status`, beside no wall',
        await plain(large, 'git status', rounds),
        (allow) => confined(large, 'git status', allow, rounds),
        3,
      ),
      await row("Cordon's own tests, beside no wall", tests.outside, () => tests.inside, 1.15),
    ],
  )

  // Sixteen shells share their program's pages, so each page counts once here.
  const memory = (job) => runAgents(large, { agents: 16, ...job }, ({ pid, done }) => peakMb(pid, done, 100, 'Pss'))
  const peaks = await interleave(
    { walls: () => memory({ commands: ['sleep 4'], flags: ['--allow-run'] }), none: () => memory({ waitMs: 4000 }) },
    { rounds: Math.min(rounds, 3) },
  )
  table(
    ['16 agents at once', 'Each in a command', 'Each waiting for the model', 'Added'],
    [
      [
        'Peak MB',
        spread(peaks.walls),
        spread(peaks.none),
        judged(median(peaks.walls) - median(peaks.none), { atMost: 100 }),
      ],
    ],
  )
}
