import type { Command } from 'commander'
import { CordonError } from '../../contract/errors.js'
import { printableLine } from '../../contract/text.js'
import { print, printJson, safeJson, tell, warn } from '../output.js'

interface ConfigFlags {
  json?: boolean
}

export function addConfigCommand(program: Command): void {
  program
    .command('config')
    .description('show each setting and where it came from, or change one')
    .argument('[key[=value]...]', 'a key to show, key=value to set it, or key= to remove it')
    .option('--json', 'print { key: { value, source } }')
    .action(configure)
}

async function configure(words: string[], { json }: ConfigFlags): Promise<void> {
  const [{ describeSettings, loadSettings }, { SETTING_KEYS }, { ownSettingsFile }, { renderTable }] =
    await Promise.all([
      import('../../workspace/settings/load.js'),
      import('../../workspace/settings/schema.js'),
      import('../../policy/folders.js'),
      import('../render/table.js'),
    ])
  const requests = words.map((word) => {
    const [, path = '', typed] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? []
    const keys = SETTING_KEYS.filter((key) => `${key}.`.startsWith(`${path}.`) || path.startsWith(`${key}.`))
    // Removing a key that is unknown is how a misspelt one is mended.
    if (keys.length > 0 || typed === '') return { path, typed, keys }
    throw new CordonError(
      'usage',
      `There is no setting "${path}". Set one as key=value; \`cordon config\` lists the keys.`,
    )
  })
  const changes = requests.filter(({ typed }) => typed !== undefined)
  if (changes.length > 0) {
    const { writeSettings } = await import('../../workspace/settings/edit.js')
    await writeSettings(changes.map(({ path, typed }) => [path, typed || undefined]))
    tell(`Saved in ${printableLine(ownSettingsFile(), 4096)}`)
  }

  const settings = await loadSettings(process.cwd(), { remembersTrust: true })
  const wanted = words.length > 0 ? requests.flatMap(({ keys }) => keys) : SETTING_KEYS
  const described = describeSettings(settings).filter(({ key }) => wanted.includes(key))
  for (const notice of settings.notices) warn(notice)
  for (const { key, source } of described) {
    const outranked = source !== 'default' && source !== ownSettingsFile()
    if (outranked && changes.some(({ keys }) => keys.includes(key))) warn(`${key} still comes from ${source}.`)
  }
  if (json)
    return printJson(Object.fromEntries(described.map(({ key, value = null, source }) => [key, { value, source }])))
  const shown = (value: unknown): string =>
    typeof value === 'string' ? value : value === undefined ? '-' : safeJson(value)
  const most = words.length > 0 ? 4096 : 40
  print(
    renderTable(
      described.map(({ key, value, source }) => [key, printableLine(shown(value), most), printableLine(source, 4096)]),
    ),
  )
}
