// Stands in for the model in the shipped migration example. It notes each edit that it begins, and those that come
// after the first HOLD_AFTER wait to be killed.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'

const { EDIT_LOG, HOLD_AFTER } = process.env
const { prompt } = JSON.parse(readFileSync(0, 'utf8'))
const file = /^Edit (\S+),/.exec(prompt)?.[1]

if (file) {
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll('var ', 'const '))
  appendFileSync(EDIT_LOG, `${file}\n`)
  const begun = readFileSync(EDIT_LOG, 'utf8').split('\n').indexOf(file) + 1
  if (begun > Number(HOLD_AFTER)) setInterval(() => {}, 1000)
  else console.log(JSON.stringify({ summary: 'Done', leftUndone: [] }))
} else console.log(JSON.stringify({ edits: ['Replace var'] }))
