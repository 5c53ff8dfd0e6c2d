import type { Command } from 'commander'
import { printableLine } from '../../common/text.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import { withStopSignal } from '../../operator/exit.js'
import { print, printJson, safeJson, tell, warn } from '../../operator/output.js'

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
      import('../../views/text/layout.js'),
    ])
  const requests = words.map((word) => {
    const [, path = '', typed] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? []
    const keys = SETTING_KEYS.filter((key) => `${key}.`.startsWith(`${path}.`) || path.startsWith(`${key}.`))
    // Removing a key that is unknown is how a misspelt one is fixed.
    if (keys.length > 0 || typed === '') return { path, typed, keys }
    throw cordonError('usage', `There is no setting "${path}". Set one as key=value; \`cordon config\` lists the keys.`)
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

export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .description('fetch and try the sandbox and the wall, and list the back ends that are ready')
    .option('--json', 'print the report as JSON')
    .action(setUp)
}

async function setUp({ json }: { json?: boolean }): Promise<void> {
  const [{ fetchRuntime }, { runWorkflow }, { detectBackends }, { renderTable }] = await Promise.all([
    import('../../operator/first-use.js'),
    import('../../run/start.js'),
    import('../../backends/registry.js'),
    import('../../views/text/layout.js'),
  ])
  const cwd = process.cwd()
  const runtime = await withStopSignal((signal) => fetchRuntime(cwd, signal))
  const { error, containment } = await runWorkflow("return agent('Set-up check')", { backend: () => ({ text: '' }) })
  if (error) throw new CordonError(error.code, error.message)
  const { setUpWall } = await import('../../wall/setup.js')
  const onFetch = (what: string): void => tell(`Fetching ${what}`)
  const wall = await withStopSignal((signal) =>
    setUpWall({ cwd, signal, onFetch }).catch((error: unknown) => {
      throw signal.aborted ? cordonError('stopped', 'Set-up was stopped.') : error
    }),
  )
  const backends = detectBackends(cwd)
  if (json) return printJson({ ...runtime, containment, wall, backends })

  const lacksBubblewrap = process.platform === 'linux' && !containment.includes('bubblewrap')
  const rows = [
    ['Node.js', runtime.node],
    ['isolated-vm', runtime.isolatedVm],
    ['Layers', containment.join(', ') + (lacksBubblewrap ? ' (a working bubblewrap would add one more)' : '')],
  ]
  const ready = backends.map(({ name, available, detail }) => [name, available ? 'ready' : 'not ready', detail])
  const table = (cells: string[][]): string =>
    renderTable(cells.map((row) => ['', ...row.map((cell) => printableLine(cell, 4096))]))
  print(
    `The sandbox works.\n${table(rows)}\n${printableLine(wall.detail, 4096)}\n\nBack ends, beside your own program with --backend command:\n${table(ready)}`,
  )
}
