// 200 agents on the `claude` back end, beside the same calls of the CLI started by hand, and plainer ones.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { cordonRun } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { CLAUDE, withModel } from '../model.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'
import { fanOut } from '../scripts.mjs'

const AT_ONCE = 2
const { script, expected, agents } = fanOut(200)
const PLAIN_CALL = {
  args: ['-p', '--verbose', '--restricted', '--output-format=stream-json', '--tools=Read,Glob,Grep'],
  env: {},
  input: 'Task 0',
  replies: [],
}

const RECORDER = String.raw`#!/bin/sh
[ "$1" = --version ] && exec "${CLAUDE}" "$@"
here=$(dirname "$0")
printf '%s\n' "$@" > "$here/args"
env > "$here/env"
cp "$CLAUDE_CODE_TMPDIR/settings.json" "$here"
tee "$here/input" | "${CLAUDE}" "$@"`

/** How Cordon starts the CLI, taken from a real run so that the two cannot drift apart. */
async function recordCall(place) {
  const { folder } = scratch()
  writeFileSync(join(folder, 'claude'), RECORDER, { mode: 0o755 })
  place.env.PATH = `${folder}:${place.env.PATH}`
  await cordonRun(fanOut(1).script, ['--backend', 'claude'], place).done
  const lines = (name) => readFileSync(join(folder, name), 'utf8').trim().split('\n')
  const isReply = (line) => JSON.parse(line).type === 'control_response'
  const switches = lines('env').filter((line) => /^CLAUDE_CODE_(?!TMPDIR)/.test(line))
  return {
    args: lines('args').map((arg) => arg.replace(/^--settings=.*/, `--settings=${join(folder, 'settings.json')}`)),
    env: Object.fromEntries(switches.map((line) => line.split('='))),
    input: `${lines('input')
      .filter((line) => !isReply(line))
      .join('\n')}\n`,
    replies: lines('input')
      .filter(isReply)
      .map((line) => JSON.parse(line)),
  }
}

async function cordon(place) {
  const { ms, stdout } = await cordonRun(script, ['--backend', 'claude', '--concurrency', `${AT_ONCE}`], place).done
  assert.deepEqual(JSON.parse(stdout), expected)
  return ms
}

/** One call. The CLI asks for its tools as it starts, and gets the replies that Cordon gave. */
async function callOnce({ args, env, input, replies }, place, task) {
  const child = spawn(CLAUDE, args, {
    cwd: place.folder,
    env: { ...place.env, ...env },
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  const exited = once(child, 'exit')
  const unsent = [...replies]
  let answer
  child.stdin[replies.length > 0 ? 'write' : 'end'](input.replace('Task 0', task))
  for await (const line of createInterface({ input: child.stdout })) {
    const { type, request_id, result } = JSON.parse(line)
    if (type === 'control_request') {
      const reply = unsent.shift()
      child.stdin.write(`${JSON.stringify({ ...reply, response: { ...reply.response, request_id } })}\n`)
    } else if (type === 'result') {
      answer = result
      child.stdin.end()
    }
  }
  await exited
  return answer
}

async function byHand(call, place) {
  const answers = []
  let next = 0
  const lane = async () => {
    for (let at = next++; at < agents; at = next++) {
      answers[at] = await callOnce(call, place, `Task ${at}`)
    }
  }
  const start = performance.now()
  await Promise.all(Array.from({ length: AT_ONCE }, lane))
  assert.deepEqual(answers, expected)
  return performance.now() - start
}

export async function measure(rounds = 3) {
  const sameCall = await withModel(recordCall)
  const times = await interleave(
    {
      'Cordon on `claude`': () => withModel(cordon),
      'The same calls by hand': () => withModel((place) => byHand(sameCall, place)),
      'Plain `claude -p`': () => withModel((place) => byHand(PLAIN_CALL, place)),
    },
    { rounds },
  )
  const [ours, same] = Object.values(times).map(median)
  table(
    [`200 agents, ${AT_ONCE} at once`, ...Object.keys(times), 'Cordon to the same calls'],
    [['ms', ...Object.values(times).map(spread), judged(ours / same, { atMost: 1.1 })]],
  )
}
