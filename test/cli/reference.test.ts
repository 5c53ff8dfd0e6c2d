import { readFileSync } from 'node:fs'
import { Command } from 'commander'
import { expect, test } from 'vitest'
import { addCommands } from '../../src/cli/program.js'
import { SETTING_KEYS } from '../../src/workspace/settings/schema.js'

const page = (name: string) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8')

const program = new Command()
addCommands(program)
const commands = program
  .createHelp()
  .visibleCommands(program)
  .filter((command) => command.name() !== 'help')

const sections = page('cli.md')
  .split(/^## /m)
  .slice(1)
  .map((text) => ({ names: text.split('\n')[0].replaceAll('cordon ', '').split(', '), text }))

const sectionOf = (name: string) => sections.find(({ names }) => names.includes(name))?.text ?? ''
const flagsIn = (text: string) => text.match(/(?<=[\s`[])(--[a-z][\w-]*|-[a-z]\b)/g) ?? []
const flagsOf = (command: Command) => command.options.flatMap(({ short, long }) => (short ? [short, long] : [long]))

/** These refer to the section of `run` for the flags that they share with it. */
const LIKE_RUN = ['resume', 'write', 'mcp', 'worker', 'lock']

test('docs/cli.md has a section for each command, and for nothing else', () => {
  expect(sections.flatMap(({ names }) => names).sort()).toEqual(commands.map((command) => command.name()).sort())
})

test.each(commands.map((command) => [command.name(), command] as const))(
  'the section of %s has each of its flags, and its tables have no other',
  (name, command) => {
    const documented = flagsIn(sectionOf(name) + (LIKE_RUN.includes(name) ? sectionOf('run') : ''))
    expect(flagsOf(command).filter((flag) => !documented.includes(flag))).toEqual([])
    const tabled = flagsIn((sectionOf(name).match(/^\| `-.*? \| /gm) ?? []).join(''))
    expect(tabled.filter((flag) => !flagsOf(command).includes(flag))).toEqual([])
  },
)

test('docs/settings.md has a row for each setting', () => {
  const keyCells = (page('settings.md').match(/^\| `.*? \| /gm) ?? []).join('')
  expect(SETTING_KEYS.filter((key) => !keyCells.includes(`\`${key}\``))).toEqual([])
})
