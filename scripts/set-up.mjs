// Takes a fresh clone to a working one, passing over each step that is done. It writes only to standard error.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, step } from './step.mjs'

/** With no network, npm would wait for 70 seconds between its tries, and for minutes on a registry that says nothing. */
function networkFlags() {
  const options = {
    cwd: ROOT,
    stdio: 'ignore',
    shell: process.platform === 'win32',
    timeout: 6000,
    killSignal: 'SIGKILL',
  }
  const isSilent = spawnSync('npm', ['ping', '--fetch-retries=0'], options).error?.code === 'ETIMEDOUT'
  return isSilent ? ['--offline'] : ['--fetch-retry-mintimeout=500', '--fetch-retry-maxtimeout=1500']
}

/** Runs `npm ci` in a folder, unless that was done for the lock file as it is now. */
export function installPackages(folder, ...flags) {
  const modules = join(ROOT, folder, 'node_modules')
  // `npm ci` would empty the folder that a link shares with other checkouts.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return
  const stampFile = join(modules, '.installed-lock')
  const stamp = createHash('sha256')
    .update(readFileSync(join(ROOT, folder, 'package-lock.json')))
    .digest('hex')
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return
  const args = ['ci', '--prefix', '.', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error', ...flags]
  step(`Installing the packages of ${join(folder, 'package.json')}`, 'npm', [...args, ...networkFlags()], {
    cwd: join(ROOT, folder),
    advice:
      'With no network, copy in a clone that was set up on a machine of the same kind: see docs/cli.md#cordon-setup.',
  })
  writeFileSync(stampFile, stamp)
}

function build() {
  const changedAt = (path) => statSync(join(ROOT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true }).map((path) => join('src', path))
  const builtAt = changedAt('dist/types/index.d.ts')
  if ([...sources, 'scripts/build.mjs'].every((path) => changedAt(path) < builtAt)) return
  step('Building', process.execPath, ['scripts/build.mjs'])
}

/** Installs the packages, builds, and fetches the sandbox's runtime. */
export async function setUp() {
  installPackages('.', '--ignore-scripts')
  build()
  const { setUpRuntime } = await import('../dist/index.js')
  await setUpRuntime({ onFetch: (what) => console.error(`Fetching ${what}`) }).catch((error) => {
    console.error(error.message)
    process.exit(2)
  })
}
