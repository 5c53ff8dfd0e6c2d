// The wall on macOS, which has not been run on a Mac. There are no overlays and no namespaces, so a command works in a
// copy-on-write clone of the project, under a Seatbelt profile. Nothing is ever written back: a process can slip out of
// its group there, and could then change the clone between its being judged and its being copied.

import { execFile } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { promisify } from 'node:util'
import { holds, makeRoom, removeTree, runSystem } from '../common/files.js'
import { realPath } from '../policy/folders.js'
import { startProcess } from '../process/start.js'
import { unavailable } from './bubblewrap.js'
import { commandEnvironment, virtualEnvironments } from './environment.js'
import { distinct, explain } from './explain.js'
import { userGitFiles } from './git/config.js'
import { configStandIns, trackedStandIns } from './git/view.js'
import { findLayout, type Layout } from './layout.js'
import { DiskGauge, endedBy, inUnits, LIMITS, measure, poll } from './limits.js'
import { openNetwork } from './network.js'
import { collectOutput } from './output.js'
import { deniedOutside, secretsOutside, wallRules } from './rules.js'
import { survey } from './survey.js'
import { makeTemporary } from './temporary.js'
import { findToolchains } from './toolchains.js'
import type { BuiltWall, Command, CommandResult, WallLimits, WallOptions } from './types.js'

export function refuseWhatMacosCannotHold(
  { writes }: Pick<WallOptions, 'writes'>,
  { layers }: Pick<Layout, 'layers'>,
): void {
  if (writes === 'project')
    throw unavailable(
      "on macOS, a command's writes cannot be kept safely. Use --allow read, or run Cordon in a Linux virtual machine.",
    )
  if (layers.length > 1)
    throw unavailable('on macOS, a linked worktree or a submodule cannot be cloned. Run in the main checkout.')
}

/** Makes `clone` what a command may see of the project. It is the clone that is searched, so nothing slips in between. */
export async function cloneProject(options: WallOptions, layout: Layout, clone: string): Promise<void> {
  const { root, state } = layout
  const toReal = (path: string): string => root + path.slice(clone.length)
  await runSystem('cp', process.platform === 'darwin' ? '-cpRP' : '-pRP', root, clone)
  const rules = wallRules(options.paths, layout)
  const { hidden, configs } = await survey(
    'clone',
    clone,
    (path) => state.includes(toReal(path)) || rules.hides(toReal(path)),
  )
  for (const path of [...hidden, ...configs]) rmSync(path, { recursive: true, force: true })
  const standIns = [
    ...(await configStandIns(configs.map(toReal), root, options.paths)),
    ...(await trackedStandIns(
      layout,
      hidden.map((path) => toReal(String(path))),
      options.notice,
    )),
  ]
  for (const { path, kind, content = '' } of standIns) {
    const to = join(clone, relative(root, path))
    makeRoom(clone, to)
    if (kind === 'link') symlinkSync(content, to)
    else writeFileSync(to, content, { mode: kind === 'program' ? 0o755 : 0o644 })
  }
}

async function passedLimit(group: number, limits: WallLimits): Promise<string | undefined> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-A', '-o', 'pgid=', '-o', 'rss='])
  const sizes = [...stdout.matchAll(/(\d+) +(\d+)/g)]
    .filter(([, id]) => Number(id) === group)
    .map(([, , size]) => Number(size))
  if (sizes.length > limits.processes) return `${limits.processes} processes`
  return sizes.reduce((sum, size) => sum + size * 1024, 0) > limits.memoryBytes
    ? `${inUnits(limits.memoryBytes)} of memory`
    : undefined
}

export async function openMacosWall(options: WallOptions): Promise<BuiltWall> {
  const layout = findLayout(options)
  refuseWhatMacosCannotHold(options, layout)
  const limits = { ...LIMITS, ...options.limits }
  const folder = makeTemporary()
  const [gitFiles, written] = [join(folder, 'files'), join(folder, 'written')]
  const [root, home, temporary] = [join(written, 'project'), join(written, 'home'), join(written, 'tmp')]
  for (const path of [gitFiles, home, temporary]) mkdirSync(path, { recursive: true })
  await cloneProject(options, layout, root)
  for (const [name, text] of Object.entries(await userGitFiles(layout, options.env, gitFiles)))
    writeFileSync(join(gitFiles, name), text)

  const scratch = realPath(options.scratch)
  if (!holds(layout.root, layout.start)) throw unavailable('on macOS, commands cannot start in an added folder.')
  if (layout.added.length > 0 || options.loans?.dependencies.length)
    options.notice("On macOS, commands see neither added folders nor a worktree's dependencies. File tools do.")
  const cwd = join(root, relative(layout.root, layout.start))
  const untrusted = [scratch, ...(options.project ? [options.project] : [])]
  const tools = findToolchains(layout, options.env, {
    untrusted,
    programs: [],
    environments: virtualEnvironments(layout),
  })
  const path = tools.path.map((entry) => (holds(layout.root, entry) ? join(root, relative(layout.root, entry)) : entry))
  const env = {
    ...tools.places,
    ...commandEnvironment({ ...layout, root, cwd, start: cwd }, options.env, { path, home, temporary, gitFiles }),
  }
  const denied = await deniedOutside(options, layout, [...MACOS_SYSTEM, ...tools.shown])
  const hidden = [
    layout.root,
    ...layout.state.filter((one) => !holds(one, folder)),
    ...tools.hidden,
    ...[...denied, ...(await secretsOutside(tools.unknown))].map(String),
  ]
  const diskRoom = (await measure(written)).bytes + limits.diskBytes
  const [disk, shared] = [new DiskGauge(written), new DiskGauge(scratch)]

  async function run({ line, timeoutMs, signal }: Command): Promise<CommandResult> {
    writeFileSync(join(gitFiles, 'command'), line)
    const network = options.hosts.isOpen ? await openNetwork(options.hosts) : undefined
    const over = new AbortController()
    try {
      const proxy = await network?.listenHere()
      const ports = [...(proxy ? [proxy.port] : []), ...options.hosts.loopback.map(({ port }) => port)]
      const reach = {
        readable: [...tools.shown, ...layout.borrowed, gitFiles],
        hidden,
        writable: [root, home, temporary, scratch],
        ports,
      }
      const shell = ['/bin/bash', '--norc', '-c', 'exec </dev/null 2>&1; eval "$(<"$0")"', join(gitFiles, 'command')]
      const child = startProcess('/usr/bin/sandbox-exec', [...seatbeltArguments(reach), ...shell], {
        cwd,
        env: { ...env, ...proxy?.env },
        signal,
      })
      const output = collectOutput(limits.outputBytes)
      let limit: string | undefined
      const end = (note: string): void => {
        limit ??= note
        void child.end()
      }
      child.stdout.on(
        'data',
        (chunk: Buffer) => output.add(chunk) || end(endedBy(`${inUnits(limits.outputBytes)} of output`)),
      )
      const timer = setTimeout(end, timeoutMs, endedBy(`${timeoutMs / 1000} s of time`))
      const rooms = [Math.max(diskRoom, disk.bytes), Math.max(limits.scratchBytes, shared.bytes)] as const
      const check = async (tick: number): Promise<string | undefined> => {
        if (await disk.exceeds(rooms[0])) return `${inUnits(limits.diskBytes)} of disk space`
        if (await shared.exceeds(rooms[1])) return `${inUnits(limits.scratchBytes)} in the shared scratch folder`
        return tick % 6 === 0 && child.pid !== undefined ? passedLimit(child.pid, limits) : undefined
      }
      void poll(check, end, over.signal)
      const { code, started, stderr, summary } = await child.exited
      clearTimeout(timer)
      signal.throwIfAborted()
      // The command's own errors go to its output, so these are sandbox-exec's.
      if (!started || (stderr !== '' && code !== 0)) throw unavailable(`sandbox-exec ${summary}`)
      const { blocks, notes } = distinct([...(network?.blocks.values() ?? [])])
      const text = output.text()
      const exitCode = limit ? null : code
      return {
        output: text,
        exitCode,
        notes: [...(limit ? [limit] : []), ...notes, ...explain(text, exitCode)],
        blocks,
        wrote: [],
        hosts: [...(network?.reached ?? [])],
        ...(network?.lookupFailed() && { lookupFailed: true }),
      }
    } finally {
      over.abort()
      network?.close()
    }
  }

  return { run, remove: () => removeTree(folder) }
}

// The Seatbelt profile for a command on macOS. All is denied unless it is listed, and a later rule outranks an earlier
// one. Paths go in as parameters, so no name in a project can add to the profile's text.

interface Reach {
  readable: string[]
  /** Inside the readable ones. */
  hidden: string[]
  writable: string[]
  /** Ports of the machine's loopback: the proxy's, and those that the operator named. */
  ports: number[]
}

const MACOS_SYSTEM = [
  ...['/usr', '/bin', '/sbin', '/System/Library', '/System/Cryptexes', '/System/Volumes/Preboot/Cryptexes'],
  ...['/Library/Apple', '/Library/Developer', '/Library/Frameworks', '/Library/Java', '/Applications/Xcode.app'],
  ...['/private/var/db/timezone', '/private/var/db/dyld', '/private/var/select', '/private/var/db/xcode_select_link'],
  ...['ssl', 'hosts', 'passwd', 'group', 'services', 'protocols', 'localtime'].map((name) => `/private/etc/${name}`),
]

// No service that opens applications, reads the keychain or resolves names is listed, nor the sysctls that show another
// process's arguments and environment.
const BASE = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.maxfilesperproc" "kern.usrstack64" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`

/** The arguments for `sandbox-exec`, up to the program. */
export function seatbeltArguments({ readable, hidden, writable, ports }: Reach): string[] {
  const paths: string[] = []
  const rule = (verb: string, list: string[]): string[] =>
    list.map((path) => `(${verb} (subpath (param "P${paths.push(path) - 1}")))`)
  const profile = [
    BASE,
    ...rule('allow file-read*', [...MACOS_SYSTEM, ...readable]),
    ...rule('deny file-read*', hidden),
    ...rule('allow file-read* file-write*', writable),
    '(deny file-write-setugid)',
    ...ports.map((port) => `(allow network-outbound (remote tcp "localhost:${Math.trunc(port)}"))`),
  ]
  return [...paths.flatMap((path, at) => ['-D', `P${at}=${path}`]), '-p', profile.join('\n')]
}
