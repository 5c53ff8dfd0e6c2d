import { randomUUID } from 'node:crypto'
import { lstatSync, mkdtempSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'

/** In a live run's folder: the path of its socket. The folder itself can lie too deep to hold one. */
const POINTER = 'control'
/** A longer path is silently cut: at 104 bytes on macOS, and 108 on Linux. */
const LONGEST_PATH = 103
const OUR_SOCKET = /\/cordon-\w{6}\/control\.sock$/
const isWindows = process.platform === 'win32'

/** Makes a place for a run's socket, in a new folder that only this user can enter, and records it. */
export function claimAddress(runDir: string): string {
  releaseAddress(runDir, findAddress(runDir))
  const address = isWindows ? `\\\\.\\pipe\\cordon-${randomUUID()}` : newSocketPath()
  writeFileSync(join(runDir, POINTER), address, { mode: 0o600 })
  return address
}

function newSocketPath(): string {
  const temporary = resolve(tmpdir())
  const fits = Buffer.byteLength(join(temporary, 'cordon-XXXXXX', 'control.sock')) <= LONGEST_PATH
  return join(mkdtempSync(join(fits ? temporary : '/tmp', 'cordon-')), 'control.sock')
}

/** Where the run listens, or last did. A folder of another user's is passed over: anyone can make one under that name. */
export function findAddress(runDir: string): string | undefined {
  try {
    const address = readFileSync(join(runDir, POINTER), 'utf8')
    if (isWindows) return address
    const folder = lstatSync(dirname(address))
    return OUR_SOCKET.test(address) && folder.isDirectory() && folder.uid === process.getuid?.() ? address : undefined
  } catch {
    return undefined
  }
}

/** Removes a socket that nobody listens on any more, and the record of it unless a later attempt has made its own. */
export function releaseAddress(runDir: string, address: string | undefined): void {
  if (address === undefined) return
  try {
    if (findAddress(runDir) === address) rmSync(join(runDir, POINTER))
    rmSync(address, { force: true })
    rmdirSync(dirname(address))
  } catch {
    // What is left behind does no harm: a client that cannot connect reads the journal.
  }
}
