// System calls that reach past every namespace: the user's keyring, the hypervisor's sockets, io_uring (which opens
// sockets unseen), and taking over the wall's first process, whose death with Cordon's ends all the others.
import { constants } from 'node:os'

const CALLS = {
  x64: { arch: 0xc000003e, socket: 41, ptrace: 101, writeMemory: 311, keys: [248, 249, 250] },
  arm64: { arch: 0xc00000b7, socket: 198, ptrace: 117, writeMemory: 271, keys: [217, 218, 219] },
}
const IO_URING_SETUP = 425
const PIDFD_GETFD = 438
const AF_VSOCK = 40
const X32_CALLS = 0x40000000

type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number]

const load = (offset: number): Instruction => [0x20, 0, 0, offset]
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x50000 | errno]
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000]
const MISSING = fail(constants.errno.ENOSYS)

const refuse = (call: number): Instruction[] => [[0x15, 0, 1, call], MISSING]
const refuseWith = (call: number, argument: number, value: number): Instruction[] => [
  [0x15, 0, 4, call],
  load(16 + 8 * argument),
  [0x15, 0, 1, value],
  fail(constants.errno.EPERM),
  ALLOW,
]

/** A classic BPF program for `bwrap --seccomp`, or `undefined` on a processor whose numbers are not listed. */
export function seccompFilter(): Buffer | undefined {
  const calls = CALLS[process.arch as keyof typeof CALLS]
  if (!calls) return undefined
  const program: Instruction[] = [
    // Another instruction set has other numbers, and would pass by the rules below.
    load(4),
    [0x15, 1, 0, calls.arch],
    MISSING,
    load(0),
    [0x35, 0, 1, X32_CALLS],
    MISSING,
    ...[...calls.keys, IO_URING_SETUP, PIDFD_GETFD].flatMap(refuse),
    ...refuseWith(calls.socket, 0, AF_VSOCK),
    ...refuseWith(calls.ptrace, 1, 1),
    ...refuseWith(calls.writeMemory, 0, 1),
    ALLOW,
  ]
  const bytes = Buffer.alloc(program.length * 8)
  for (const [at, [code, ifTrue, ifFalse, value]] of program.entries()) {
    bytes.writeUInt32LE(code | (ifTrue << 16) | (ifFalse << 24), at * 8)
    bytes.writeUInt32LE(value, at * 8 + 4)
  }
  return bytes
}
