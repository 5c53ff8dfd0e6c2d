import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { describe, expect, it } from 'vitest'
import { openStage } from './harness.js'
import { anthropic, claude, codex, compatible, gemini, openai } from './harnesses.js'
import { MATRIX } from './matrix.js'
import { matrixTests } from './matrix-tests.js'

describe.each(Object.entries({ anthropic, openai, compatible }))('%s', (name, harness) => {
  matrixTests(name, openStage(harness))
})

// matrix.slow.ts has every row.
describe.each(Object.entries({ claude, codex, gemini }))('%s', (name, harness) => {
  matrixTests(name, openStage(harness), 5)
})

it('is what docs/faults.md shows: run this file with --update to write it there', async () => {
  const line = (cells: unknown[]) => `| ${cells.filter(Boolean).join(' | ')} |`
  const tables = MATRIX.map(({ title, api, cli, rows }) => {
    const head = ['The provider says', api && '`api`', cli && (cli === 'gemini' ? '`acp`: gemini-cli' : `\`${cli}\``)]
    const body = rows.map(([what, , verdict, more]) =>
      line([what + (more?.resetInMs ? ', with a time of reset' : ''), api && verdict, cli && (more?.cli ?? verdict)]),
    )
    return [`### ${title}\n`, line(head), line(head.map((cell) => cell && '---')), ...body].join('\n')
  })
  const page = fileURLToPath(new URL('../../../docs/faults.md', import.meta.url))
  const [before] = readFileSync(page, 'utf8').split(`### ${MATRIX[0].title}`)
  await expect(`${before}${tables.join('\n\n')}\n`).toMatchFileSnapshot(page)
})
