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

export const MACOS_SYSTEM = [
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
