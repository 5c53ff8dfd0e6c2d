// Finds a bubblewrap that can mount overlays, and says what to change on a system where it cannot build a wall.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { release } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { textOf } from '../common/files.js'
import { findPrograms } from '../common/programs.js'
import { printableLine } from '../common/text.js'
import { type CordonError, cordonError } from '../contract/errors.js'
import { RUNTIME } from '../sandbox/runtime.js'

export const bubblewrapDir = (): string => join(RUNTIME.cacheDir(), 'bubblewrap')

export const unavailable = (why: string): CordonError =>
  cordonError('wall-unavailable', `Commands cannot be confined here: ${why}`)

const versions = new Map<string, string>()

async function versionOf(program: string): Promise<string | undefined> {
  if (!versions.has(program)) {
    const answer = await promisify(execFile)(program, ['--version'], { env: {}, timeout: 30_000 }).catch(() => {})
    const version = /\d+\.\d+[.\d]*/.exec(answer?.stdout ?? '')?.[0]
    if (version) versions.set(program, version)
  }
  return versions.get(program)
}

/** The first bubblewrap with overlays on the trusted PATH, or else the one that set-up fetched. */
export async function findBubblewrap(cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  let tooOld = ''
  for (const program of [...findPrograms('bwrap', cwd, env), join(bubblewrapDir(), 'bin/bwrap')].filter(existsSync)) {
    const version = await versionOf(program)
    const [major = 0, minor = 0] = version?.split('.').map(Number) ?? []
    if (major > 0 || minor >= 11) return program
    if (version) tooOld ||= `${program} is ${version}, which is too old. `
  }
  const fix = "Run `cordon setup` to fetch conda-forge's, or install your system's package."
  throw unavailable(`it takes bubblewrap 0.11 or later. ${tooOld}${fix}`)
}

/** What decides why a wall failed. */
interface SystemFacts {
  sysctl(name: string): string | undefined
  inContainer: boolean
  kernel: string
}

const thisSystem = (): SystemFacts => ({
  sysctl: (name) => textOf(`/proc/sys/${name.replaceAll('.', '/')}`)?.trim(),
  inContainer: ['/.dockerenv', '/run/.containerenv'].some(existsSync) || 'KUBERNETES_SERVICE_HOST' in process.env,
  kernel: release(),
})

function fixFor(program: string, said: string, { sysctl, inContainer, kernel }: SystemFacts): string {
  const [major = 0, minor = 0] = kernel.split('.').map(Number)
  if (major * 100 + minor < 511) return `It takes Linux 5.11 or later, and this is ${kernel}.`
  if (/overlay/i.test(said))
    return 'The kernel needs overlayfs (`sudo modprobe overlay`), the project a file system that an overlay can read, and /dev/shm or XDG_CACHE_HOME one that it can write to.'
  if (!/namespace|uid map|not permitted|permission denied|proc/i.test(said)) return ''
  if (sysctl('user.max_user_namespaces') === '0') return 'Run `sudo sysctl -w user.max_user_namespaces=15000`.'
  if (sysctl('kernel.unprivileged_userns_clone') === '0')
    return 'Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`.'
  if (inContainer)
    return 'A container forbids namespaces by default. Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.'
  if (sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1')
    return `AppArmor restricts user namespaces. Give ${program} a profile that holds \`userns,\`, or run \`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\`.`
  return 'Allow this user to make user namespaces.'
}

/** The error for a bubblewrap that said `said` and built no wall. */
export function failedToBuild(program: string, said: string, facts = thisSystem()): CordonError {
  const words = printableLine(said.trim(), 600).replace(/\.$/, '') || `${program} ended without a word`
  return unavailable(`${words}. ${fixFor(program, said, facts)}`.trim())
}
