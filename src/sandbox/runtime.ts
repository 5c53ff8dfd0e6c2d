// Finds the Node.js and the isolated-vm that a sandbox runs on. It guards against a project that supplies its own, by
// taking no program from there, and against a known escape, by refusing older versions of isolated-vm.

import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { cacheHome } from '../common/locations.js'
import { findPrograms } from '../common/programs.js'
import { cordonError } from '../contract/errors.js'

/** What set-up installs, and where. */
export const RUNTIME = {
  nodeVersion: '24.16.0',
  /** Also the oldest that Cordon launches: up to 7.0.0 a script can escape (GHSA-864f-rcv7-6rh4). */
  isolatedVmVersion: '7.0.2',
  cacheDir: (env: NodeJS.ProcessEnv = process.env): string => join(cacheHome(env), 'runtime'),
  nodeDir: (): string => join(RUNTIME.cacheDir(), `node-${RUNTIME.nodeVersion}`),
  isolatedVmDir: (): string => join(RUNTIME.cacheDir(), `isolated-vm-${RUNTIME.isolatedVmVersion}`),
}

/** The Node.js program and the isolated-vm folder that a sandbox runs on, with symlinks resolved. */
export interface Runtime {
  node: string
  isolatedVm: string
}

/** Where the program lies in `RUNTIME.nodeDir()`. */
export const NODE_IN_CACHE = process.platform === 'win32' ? 'node.exe' : 'bin/node'

/** The platforms for which isolated-vm's package holds a build. */
export const PREBUILT = ['darwin-arm64', 'linux-arm64', 'linux-x64', 'win32-x64']

/** This process's own program, if that is Node.js. Bun gives a version of Node.js too, but runs no V8. */
export const HOST_NODE = process.versions.bun ? undefined : process.execPath

const FIX = 'Run `cordon setup`, or call setUpRuntime() from the library.'
const versions = new Map<string, number>(HOST_NODE ? [[HOST_NODE, Number.parseInt(process.versions.node, 10)]] : [])

function majorVersion(node: string): number {
  try {
    const major =
      versions.get(node) ??
      Number.parseInt(
        execFileSync(node, ['--version'], { env: {}, stdio: 'pipe', timeout: 30_000 }).toString().slice(1),
        10,
      )
    versions.set(node, major)
    return major
  } catch {
    return Number.NaN
  }
}

// isolated-vm ships builds for the long-term releases, whose numbers are even.
function fits(node: string): boolean {
  const major = majorVersion(node)
  return major >= 24 && major % 2 === 0
}

/** The Node.js for the sandbox, if there is one. Throws `runtime-missing` when the one that was named will not do. */
export function findNode({ node, cwd }: { node?: string; cwd: string }): string | undefined {
  const named = node ?? (process.env.CORDON_NODE || undefined)
  if (named !== undefined) {
    const program = /[\\/]/.test(named) ? named : findPrograms(named, cwd)[0]
    if (program !== undefined && majorVersion(program) >= 24) return realpathSync(program)
    const source = node === undefined ? 'CORDON_NODE' : 'sandbox.node'
    throw cordonError(
      'runtime-missing',
      `${source} names ${named}, which is not Node.js 24 or later. Name one that is, or unset it and run \`cordon setup\`.`,
    )
  }
  if (HOST_NODE && fits(HOST_NODE)) return HOST_NODE
  const onPath = findPrograms('node', cwd)
    .map((program) => realpathSync(program))
    .find(fits)
  const cached = join(RUNTIME.nodeDir(), NODE_IN_CACHE)
  return onPath ?? (existsSync(cached) ? realpathSync(cached) : undefined)
}

function isPatched(folder: string): boolean {
  try {
    const { version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as { version: string }
    const oldest = RUNTIME.isolatedVmVersion.split('.').map(Number)
    const differences = version.split('.').map((part, place) => Number(part) - (oldest[place] ?? 0))
    return (differences.find((difference) => difference !== 0) ?? 0) >= 0
  } catch {
    return false
  }
}

/** The folder of a patched isolated-vm: the one installed with Cordon, or else the one that set-up installed. */
export function findIsolatedVm(): string | undefined {
  const installed = (createRequire(import.meta.url).resolve.paths('isolated-vm') ?? []).filter((folder) =>
    folder.endsWith('node_modules'),
  )
  const folder = [...installed, join(RUNTIME.isolatedVmDir(), 'node_modules')]
    .map((modules) => join(modules, 'isolated-vm'))
    .find((candidate) => existsSync(candidate) && isPatched(candidate))
  return folder && dirname(realpathSync(join(folder, 'package.json')))
}

/** Throws `runtime-missing` where nothing that set-up could fetch would load, as on a Mac with an Intel processor. */
export function requireBuild(node: string | undefined, isolatedVm: string | undefined): void {
  const isPrebuilt = (arch: string): boolean => PREBUILT.includes(`${process.platform}-${arch}`)
  if (isPrebuilt(process.arch)) return
  if (isolatedVm && existsSync(join(isolatedVm, 'build/Release/isolated_vm.node'))) return
  // Under emulation, the sandbox's Node.js may be for another processor than this one.
  if (node && isPrebuilt(String(spawnSync(node, ['-p', 'process.arch'], { env: {} }).stdout).trim())) return
  throw cordonError(
    'runtime-missing',
    `The sandbox needs isolated-vm, which comes built only for ${PREBUILT.join(', ')}, and this is ${process.platform}-${process.arch}. Install Cordon with Node.js 24 and a C++ compiler, so that npm builds it, or run Cordon in a Linux container.`,
  )
}

/** Never downloads. Throws `runtime-missing`, with the fix. */
export function findRuntime(options: { node?: string; cwd: string }): Runtime {
  const node = findNode(options)
  const isolatedVm = findIsolatedVm()
  requireBuild(node, isolatedVm)
  if (node === undefined)
    throw cordonError('runtime-missing', `The sandbox needs Node.js 24, and none was found. ${FIX}`)
  if (isolatedVm === undefined) {
    throw cordonError(
      'runtime-missing',
      `The sandbox needs isolated-vm ${RUNTIME.isolatedVmVersion} or later, and none was found; an older one has a known escape. ${FIX}`,
    )
  }
  return { node, isolatedVm }
}
