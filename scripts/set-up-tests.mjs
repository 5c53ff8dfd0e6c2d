// All that `npm test` needs beside the product's own set-up. Tests use the real programs, and skip none.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join } from 'node:path'
import { installPackages, setUp } from './set-up.mjs'
import { ROOT, step } from './step.mjs'

/**
 * Programs that tests find on PATH, with the Debian and conda-forge packages that hold them. Add a new need here.
 * What conda installs lands in test/third-party/programs/path, which vitest.config.ts adds to PATH.
 */
const PROGRAMS = [
  { program: 'git', apt: 'git', conda: 'git' },
  { program: 'jq', apt: 'jq', conda: 'jq' },
  { program: 'ps', apt: 'procps', conda: 'procps-ng' },
  { program: 'tmux', apt: 'tmux', conda: 'tmux' },
  // The wall needs overlays, which older releases of Debian and Ubuntu lack.
  { program: 'bwrap', apt: 'bubblewrap', conda: 'bubblewrap>=0.11', only: 'linux', helpSays: '--overlay' },
  { program: 'curl', apt: 'curl', conda: 'curl' },
  { program: 'go', apt: 'golang-go', conda: 'go-nocgo' },
  // A version manager's shim does not count: the wall's tests run with a home folder of their own.
  { program: 'python3', apt: 'python3', conda: 'python', outside: homedir() },
  { program: 'openssl', apt: 'openssl', conda: 'openssl' },
  { program: 'temporal', conda: 'temporalio-cli=1.7.0' },
  { program: 'chromium', apt: 'chromium' },
  // The wall's peer in the benchmark needs these.
  ...(process.argv.includes('--bench')
    ? [
        { program: 'rg', apt: 'ripgrep' },
        { program: 'socat', apt: 'socat' },
      ]
    : []),
  // It is large, and only slow tests need it, so their command names it.
  ...(process.argv.includes('llama-server') ? [{ program: 'llama-server', conda: 'llama.cpp=9222=cpu*' }] : []),
]

/** The packaging tests install Cordon on each. One that is not running this lands in test/third-party/programs/node-<major>. */
const NODE_MAJORS = [20, 22, 24]

const INSTALLED = join(ROOT, 'test/third-party/programs')

await setUp()
// The quick tests need nothing more.
if (process.argv.includes('--quick')) process.exit()
installPackages('test/third-party')
installPackages('test/peers')

const { default: which } = await import('which')
const path = [process.env.PATH, join(INSTALLED, 'path/bin')].join(delimiter)
const has = (program, { helpSays, outside } = {}) =>
  (which.sync(program, { path, all: true, nothrow: true }) ?? [])
    .filter((found) => !outside || !found.startsWith(outside) || found.startsWith(INSTALLED))
    .some((found) => !helpSays || String(spawnSync(found, ['--help']).stdout).includes(helpSays))
const condaTool = ['micromamba', 'mamba', 'conda', process.env.MAMBA_EXE, process.env.CONDA_EXE].find(
  (tool) => tool && has(tool),
)

function installWithConda(folder, packages) {
  if (!condaTool)
    return console.error(`The tests that need ${packages.join(', ')} will fail: install micromamba, mamba or conda.`)
  const prefix = join(INSTALLED, folder)
  const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create'
  const args = [verb, '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge']
  step(`Installing ${packages.join(', ')} from conda-forge`, condaTool, [...args, ...packages])
}

const missing = () =>
  PROGRAMS.filter(({ program, only = process.platform, ...needs }) => only === process.platform && !has(program, needs))

const debian = missing().flatMap(({ apt }) => apt ?? [])
if (debian.length > 0 && process.getuid?.() === 0 && has('apt-get')) {
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } }
  step("Reading Debian's package lists", 'apt-get', ['update', '-qq'], options)
  step(
    `Installing ${debian.join(', ')}`,
    'apt-get',
    ['install', '-qq', '-y', '--no-install-recommends', ...debian],
    options,
  )
}

const conda = missing().flatMap(({ conda }) => conda ?? [])
if (conda.length > 0) installWithConda('path', conda)

for (const major of NODE_MAJORS) {
  const isRunning = Number.parseInt(process.versions.node, 10) === major
  if (!isRunning && !existsSync(join(INSTALLED, `node-${major}/bin/node`)))
    installWithConda(`node-${major}`, [`nodejs=${major}`])
}

for (const { program, apt } of missing().filter(({ apt }) => apt)) {
  console.error(`The tests that need ${program} will fail until it is on PATH. On Debian: sudo apt-get install ${apt}`)
}
