// An audit of a project, one agent to a file and then a summary, and a model that reads the file and answers from it.
import { createHash } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const CHARACTERS_PER_TOKEN = 4

export const auditScript = (files) => `export const meta = { name: 'audit', description: 'Audit each file' }
const found = await Promise.all(Array.from({ length: ${files} }, (_, at) => agent('Audit src/f' + at + '.js')))
return await agent('Sum up: ' + found.join(' '))`

export const fileAt = (folder, at) => join(folder, 'src', `f${at}.js`)

/** Each is about 4 kB. */
export function writeSources(folder, places, version = 0) {
  mkdirSync(join(folder, 'src'), { recursive: true })
  for (const at of places)
    writeFileSync(fileAt(folder, at), `export const value = compute(${at}, ${version}) // a line\n`.repeat(80))
}

/** For `withModel`. `bill` adds up what agents ask and are told. */
export function auditor() {
  const bill = { requests: 0, tokens: 0 }
  const reply = (body, folder) => {
    const said = JSON.stringify(body.messages)
    const file = /Audit (src\/f\d+\.js)/.exec(said)?.[1]
    const seen = file ? /compute\(\d+, \d+\)/.exec(said)?.[0] : /Sum up:[\w ]+/.exec(said)?.[0]
    const block =
      file && !said.includes('"tool_result"')
        ? { type: 'tool_use', name: 'Read', input: { file_path: join(folder, file) } }
        : { type: 'text', text: seen ? createHash('sha256').update(seen).digest('hex').slice(0, 12) : 'Unread.' }
    bill.requests++
    bill.tokens += JSON.stringify([body.system, body.tools, body.messages, block]).length / CHARACTERS_PER_TOKEN
    return block
  }
  return { bill, reply }
}
