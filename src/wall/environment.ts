// A command's environment. It is an allow-list, since a key can go by any name.
import { dirname, join } from 'node:path'
import { entriesOf, holds, isFolder, lstatOf } from '../common/files.js'
import { isListed } from '../process/environment.js'
import { WALL_SETTINGS, withoutLogins } from './git/config.js'
import type { Layout } from './layout.js'
import { TOOLCHAIN_VARIABLES } from './toolchains.js'

const PASSED = [
  ...['USER', 'LOGNAME', 'TZ', 'LANG', 'LANGUAGE', 'CI', 'NO_COLOR', 'EMAIL'],
  ...['ALL', 'COLLATE', 'CTYPE', 'MESSAGES', 'MONETARY', 'NUMERIC', 'TIME'].map((name) => `LC_${name}`),
  ...['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_COMMITTER_NAME', 'GIT_COMMITTER_EMAIL'],
  ...['RUSTUP_TOOLCHAIN', 'GOROOT', 'GOFLAGS', 'GOTOOLCHAIN', 'GOPROXY', 'PYENV_VERSION', 'RBENV_VERSION'],
  ...['VIRTUAL_ENV', 'CONDA_PREFIX', 'CONDA_DEFAULT_ENV', 'DOTNET_ROOT', 'GEM_HOME', 'GEM_PATH', 'CC', 'CXX'],
  ...TOOLCHAIN_VARIABLES,
]
const CERTIFICATES = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE']

function upToRoot(layout: Layout): string[] {
  const { start } = layout
  const root = [layout, ...layout.added].find((place) => holds(place.root, start))?.root ?? start
  const folders = [start]
  for (let at = start; at !== root; at = dirname(at)) folders.push(dirname(at))
  return folders
}

/** The project's virtual environments, nearest first. */
export function virtualEnvironments(layout: Layout): string[] {
  return upToRoot(layout)
    .flatMap((folder) =>
      entriesOf(folder).flatMap((entry) =>
        entry.isDirectory() && /env/i.test(entry.name) ? join(folder, entry.name) : [],
      ),
    )
    .filter((folder) => lstatOf(join(folder, 'pyvenv.cfg')))
}

/** `gitFiles` is the folder that holds the user's `gitconfig` and `gitignore`, as a command names it. */
export function commandEnvironment(
  layout: Layout,
  env: NodeJS.ProcessEnv,
  { path, home, temporary, gitFiles }: { path: string[]; home: string; temporary: string; gitFiles: string },
): Record<string, string> {
  const passed = Object.entries(env).flatMap(([name, value = '']) =>
    isListed(name, PASSED) || (CERTIFICATES.includes(name) && ['/etc', '/usr'].some((top) => holds(top, value)))
      ? [[name, withoutLogins(value)]]
      : [],
  )
  // The first two are there even when missing, since the command itself may install them.
  const own = [
    ...['node_modules/.bin', '.venv/bin'].map((name) => join(layout.start, name)),
    ...virtualEnvironments(layout).map((folder) => join(folder, 'bin')),
    ...upToRoot(layout)
      .flatMap((folder) => ['node_modules/.bin', 'vendor/bin'].map((name) => join(folder, name)))
      .filter(isFolder),
  ]
  return {
    ...Object.fromEntries(passed),
    PATH: [...new Set([...own, ...path])].filter((folder) => !folder.includes(':')).join(':'),
    HOME: home,
    TMPDIR: temporary,
    SHELL: '/bin/bash',
    TERM: 'dumb',
    CORDON_AGENT: '1',
    // In a new home folder these look for a newer version of themselves, which would count as a denial of the agent's.
    npm_config_update_notifier: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    // Nobody is there to type.
    GIT_EDITOR: 'true',
    GIT_PAGER: 'cat',
    GIT_TERMINAL_PROMPT: '0',
    GIT_OPTIONAL_LOCKS: '0',
    // As the system's file, so that a command's own `git config --global` works, and outranks it.
    GIT_CONFIG_SYSTEM: join(gitFiles, 'gitconfig'),
    GIT_CONFIG_COUNT: String(WALL_SETTINGS.length),
    ...Object.fromEntries(
      WALL_SETTINGS.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
  }
}
