// A host for the kill test. It tells at once, on its standard output, of each answer that the script has logged.
import { randomUUID } from 'node:crypto'
import { writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { runWorkflow } from '../../dist/index.js'

const { source, answers, ...options } = JSON.parse(process.argv[2])
const say = (line) => writeSync(1, `${line}\n`)
let asked = 0

async function backend(_request, { signal }) {
  // The run cannot end before its kill, however late that comes.
  await sleep(++asked > answers ? 2 ** 30 : Math.random() * 20, undefined, { signal })
  say('answered')
  // No answer can be had twice, and some take more than one write.
  return { text: randomUUID().padEnd(asked % 10 === 0 ? 100_000 : 0) }
}

function onEvent(event) {
  if (event.type === 'run-started') say(`started ${event.runId}`)
  if (event.type === 'log') say(`seen ${event.text}`)
}

const { error } = await runWorkflow(source, { ...options, backend, onEvent })
say(`ended ${error?.code}`)
