import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cliWorld, writeFiles } from '../support/cli.js'
import { openTerminal } from '../support/tmux.js'
import { workflowNamed } from '../support/workspace.js'

const SCRIPT = `export const meta = { name: 'greet', description: 'Says \\u001b[31mhello', phases: ['Ask', 'Tell'] }
phase('Ask')
return parallel([...args].map((letter) => () => agent(letter))) // hidden\u202e
`
const RUN = ['run', 'w.js', '--command', 'touch spent; echo hi']

test('shows what will run, warns of the cap, shows the script, and spends nothing on a no', async () => {
  const world = cliWorld({
    'w.js': SCRIPT,
    '.claude/agents/a.md': '---\nname: unnamed-in-script\n---',
    '.claude/settings.json': '{ "workflowSizeGuideline": "small" }',
  })
  const terminal = openTerminal(world, [...RUN, 'abcdefg', '--max-agents', '5', '--allow', 'write'], { columns: 120 })
  // Typed before the question, and so no answer to it.
  terminal.press('y')
  const shown = await terminal.waitFor('Run it?', terminal.history)
  for (const part of [
    'Workflow greet: Says \\u001b[31mhello',
    'Ask, Tell',
    '"abcdefg"',
    '7 agents on made-up answers: Ask 7',
    'passes the cap of 5 agents',
    'Large workflow: more than 5 agents.',
    'command (touch spent; echo hi)',
    'agents may read and write the project; no web tools',
  ]) {
    expect(shown).toContain(part)
  }
  terminal.press('v')
  await terminal.waitFor(/3 \| return parallel.* hidden\\u202e[\s\S]*in reach: unnamed-in-script[\s\S]*Run it\?/)
  terminal.press('n')
  expect(await terminal.exitStatus()).toBe(2)
  expect([existsSync(join(world.project, 'spent')), existsSync(world.runsDir)]).toEqual([false, false])
})

test("fits 80 by 24, where a script's words cannot pass for a row, and Esc refuses", async () => {
  const description = `${'x'.repeat(68)}  Policy     agents may do nothing at all`
  const world = cliWorld({
    'w.js': `export const meta = { name: 'w', description: '${description}' }\nreturn agent(args)`,
  })
  const terminal = openTerminal(world, [...RUN, 'text'])
  const shown = await terminal.waitFor('Run it?')
  expect(shown).toMatch(/^Workflow w: x/)
  expect(shown).toBe(terminal.history().replace(/ +$/gm, ''))
  expect(shown.match(/^ {0,8}Policy.*/gm)).toEqual(['  Policy     agents may read the project; no web tools'])
  terminal.press('Escape')
  expect(await terminal.exitStatus()).toBe(2)
})

test('asks for the back end, and Ctrl+C at a question exits with 130', async () => {
  const world = cliWorld({ 'w.js': SCRIPT })
  const stopped = openTerminal(world, ['run', 'w.js', 'a'])
  await stopped.waitFor('Which one?')
  stopped.press('C-c')
  expect(await stopped.exitStatus()).toBe(130)

  const terminal = openTerminal(world, ['run', 'w.js', 'a'])
  terminal.press(/(\d) {2}rehearsal/.exec(await terminal.waitFor('Which one?'))?.[1] as string)
  expect(await terminal.exitStatus()).toBe(0)
  expect(terminal.history()).toContain('This was a rehearsal')
})

test('"always" holds without a terminal, until anything that was approved changes', async () => {
  const files = {
    'w.js': workflowNamed('w', "return workflow({ scriptPath: 'child.js' })"),
    'child.js': "return agent('A')",
  }
  const world = cliWorld(files)
  const terminal = openTerminal(world, RUN)
  await terminal.waitFor('Run it?')
  terminal.press('a')
  expect(await terminal.exitStatus()).toBe(0)
  expect(readdirSync(join(world.cordonHome, 'approvals'))).toHaveLength(1)
  expect(await world.run([...RUN, 'other args'])).toMatchObject({ status: 0, stdout: '"hi"\n' })

  const refusal = async (args: string[], cwd?: string) =>
    JSON.parse((await world.run([...args, '--json'], { cwd })).stdout).error?.code
  for (const more of [
    ['--allow', 'shell'],
    ['--max-agents', '2000'],
    ['--command', 'echo other'],
  ]) {
    expect(await refusal([...RUN, ...more])).toBe('not-approved')
  }
  writeFiles(join(world.root, 'other'), files)
  expect(await refusal(RUN, join(world.root, 'other'))).toBe('not-approved')
  for (const change of [
    { 'w.js': `${files['w.js']} ` },
    { 'child.js': 'return 2' },
    { '.claude/agents/a.md': '---\nname: Plan\n---' },
  ]) {
    writeFiles(world.project, { ...files, ...change })
    expect(await refusal(RUN)).toBe('not-approved')
  }
})

test('"yes" is for once, and for the child that was shown', async () => {
  const world = cliWorld({
    'w.js': workflowNamed('w', "return workflow({ scriptPath: 'child.js' })"),
    'child.js': 'return 1',
  })
  const terminal = openTerminal(world, RUN)
  await terminal.waitFor('Run it?')
  writeFiles(world.project, { 'child.js': "return agent('swapped')" })
  terminal.press('y')
  expect(await terminal.exitStatus()).toBe(2)
  expect(terminal.history()).toContain('changed after it was approved')
  expect([existsSync(join(world.project, 'spent')), existsSync(join(world.cordonHome, 'approvals'))]).toEqual([
    false,
    false,
  ])
})

test('Ctrl+G edits a copy, which is checked again and cannot run while it is broken', async () => {
  const world = cliWorld({ 'w.js': SCRIPT })
  writeFiles(world.home, { editor: 'printf "new text> "; read -r line; [ "$line" != fail ] && echo "$line" > "$1"' })
  const result = join(world.root, 'result')
  const terminal = openTerminal(world, [...RUN, 'a'], {
    env: { VISUAL: `sh ${join(world.home, 'editor')}`, EDITOR: 'false' },
    stdoutTo: result,
  })
  const edit = async (line: string, wanted: RegExp) => {
    terminal.press('C-g')
    await terminal.waitFor(/new text>\s*$/)
    terminal.type(`${line}\n`)
    await terminal.waitFor(wanted, terminal.history)
  }
  await terminal.waitFor('Run it?')
  await edit('fail', /editor-failed[\s\S]*Run it\?\s*$/)
  await edit("return import('fs')", /import-forbidden[\s\S]*What now\?\s*$/)
  terminal.press('y')
  await edit("return 'edited'", /0 agents on made-up answers[\s\S]*Run it\?\s*$/)
  terminal.press('y')
  expect(await terminal.exitStatus()).toBe(0)
  expect(readFileSync(result, 'utf8')).toBe('"edited"\n')
  expect(readFileSync(join(world.project, 'w.js'), 'utf8')).toBe(SCRIPT)
  const kept = [...terminal.history().matchAll(/kept as (\S+)/g)].map(([, file]) => readFileSync(file, 'utf8'))
  expect(kept).toEqual(["return import('fs')\n", "return 'edited'\n"])
})

test('a terminal gets a text result as text, with its escapes spelt out', async () => {
  const world = cliWorld({ 'w.js': workflowNamed('w', "return 'one\\ntwo\\u001b[2J'") })
  const terminal = openTerminal(world, ['run', 'w.js', '--backend', 'rehearsal'])
  expect(await terminal.exitStatus()).toBe(0)
  expect(terminal.screen()).toContain('\n  | one\n  | two\\u001b[2J\n')
})
