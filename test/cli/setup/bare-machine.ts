import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import which from 'which'
import { packagePath } from '../../../src/common/locations.js'
import { findRuntime } from '../../../src/sandbox/runtime.js'
import { type CliOptions, cliWorld, writeFiles } from '../../support/cli.js'
import { openTerminal } from '../../support/tmux.js'
import { workflowNamed } from '../../support/workspace.js'

const HOST_NODE = process.version.startsWith('v20.')
  ? process.execPath
  : packagePath('test', 'third-party', 'programs', 'node-20', 'bin', 'node')

const real = findRuntime({ cwd: process.cwd() })

/** Stand-ins that link to the runtime which the tests already have, in place of downloading it. */
export const CONDA = `mkdir -p fresh/bin && ln -s '${real.node}' fresh/bin/node`
export const NPM = `if name=$(grep -o 'node-linux-[a-z0-9]*' package.json)
then mkdir -p node_modules/$name/bin && cd node_modules/$name && ln -s '${real.node}' bin/node && touch LICENSE
else ln -s '${dirname(real.isolatedVm)}' node_modules; fi`
export const REAL_NPM = `exec '${process.execPath}' '${realpathSync(which.sync('npm'))}' "$@"`

/** Cordon on Node 20, with no isolated-vm, an empty cache, and on PATH only the shell scripts in `tools`. */
export function bareMachine(tools: Record<string, string>) {
  const world = cliWorld({ 'w.js': workflowNamed('w', 'return 7') })
  const [installed, bin, cacheHome, log] = ['cordon', 'bin', 'cache', 'log'].map((name) => join(world.root, name))
  for (const part of ['dist', 'package.json']) cpSync(packagePath(part), join(installed, part), { recursive: true })
  mkdirSync(join(installed, 'node_modules'))
  for (const name of readdirSync(packagePath('node_modules')).filter((name) => name !== 'isolated-vm')) {
    symlinkSync(packagePath('node_modules', name), join(installed, 'node_modules', name))
  }
  mkdirSync(bin)
  symlinkSync(which.sync('tmux'), join(bin, 'tmux'))
  symlinkSync(which.sync('cat'), join(bin, 'cat'))
  const hasOverlays = (program: string) => String(spawnSync(program, ['--help']).stdout).includes('--overlay')
  symlinkSync(which.sync('bwrap', { all: true }).find(hasOverlays) as string, join(bin, 'bwrap'))
  for (const [name, body] of Object.entries(tools)) {
    const answerPing = body === REAL_NPM ? '' : '[ "$1" = ping ] && exit\n'
    writeFiles(bin, {
      [name]: `#!/bin/sh\nPATH=/usr/bin:/bin\n${answerPing}echo "$PWD: ${name} $*" >> '${log}'\n${body}\n`,
    })
    chmodSync(join(bin, name), 0o755)
  }
  const options = (env?: CliOptions['env']): CliOptions => ({
    program: [HOST_NODE, join(installed, 'dist', 'cordon.js')],
    env: { PATH: bin, XDG_CACHE_HOME: cacheHome, CORDON_NODE: undefined, ...env },
  })
  const cache = join(cacheHome, 'cordon', 'runtime')
  return {
    ...world,
    bin,
    cache,
    cached: () => (existsSync(cache) ? readdirSync(cache).sort() : []),
    /** Each start of a stand-in, as `folder: name arguments`. */
    calls: () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []),
    run: (args: string[], env?: CliOptions['env']) => world.run(args, options(env)),
    start: (args: string[]) => world.start(args, options()),
    terminal: (args: string[]) => openTerminal(world, args, options()),
  }
}
