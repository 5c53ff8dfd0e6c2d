// A scripted agent for `--command-json`. The first line of its prompt is JSON that says what to do.
import { randomBytes } from 'node:crypto'
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const { STAGE, WORKER } = process.env
const request = JSON.parse(readFileSync(0, 'utf8'))
const plan = JSON.parse(request.prompt.split('\n')[0])
const turn = { ...plan, ...plan.tries?.[request.try - 1] }
const isOpen = (gate) => existsSync(join(STAGE, `gate-${gate}`))

const start = { name: plan.name, try: request.try, worker: WORKER, pid: process.pid }
appendFileSync(join(STAGE, 'starts'), `${JSON.stringify(start)}\n`)
while (turn.gate && !isOpen(turn.gate)) {
  if (turn.chatter) process.stderr.write('.')
  await sleep(100)
}
for (const [file, text] of Object.entries(turn.append ?? {})) appendFileSync(file, text)
if (turn.noiseFile) writeFileSync('noise', randomBytes(turn.noiseFile))

function text() {
  if (turn.echo) return JSON.stringify(request)
  if (turn.read) return readFileSync(turn.read, 'utf8')
  if (turn.noise) return randomBytes(turn.noise).toString('base64')
  return turn.text ?? plan.name
}

const usage = { inputTokens: 10, outputTokens: 2 }
const isMended = turn.mendedBy && isOpen(turn.mendedBy)
console.log(JSON.stringify(turn.error && !isMended ? { error: turn.error, usage } : { text: text(), usage }))
