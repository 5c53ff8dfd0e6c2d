// An open shell on `codex` runs in Codex's own sandbox, which keeps its writes in the project and its network to the policy.

import { rmdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { addedFolders } from '../../policy/dirs.js'
import { realPath } from '../../policy/folders.js'
import { folderBehind } from '../../process/origins.js'
import { type BorrowOptions, MAX_OUTPUT } from '../../tools/tool.js'
import type { Server } from './launch.js'
import type { Rpc } from './rpc.js'

/** The status of a command that ran out of time. */
const TIMED_OUT = 124

/** Codex's sandbox makes these folders, to mount them read-only, and leaves them when a command is cut short. */
async function removeMountPoints(cwd: string): Promise<void> {
  // Only an empty folder can go this way.
  await Promise.allSettled(['.git', '.codex', '.agents', '.aws'].map((name) => rmdir(join(cwd, name))))
}

/** `keyNames` gives the variables that hold the model's key, which a command has no use for. */
export function codexShell(
  { cwd, root = cwd, policy }: AgentRequest,
  { onCallEnd }: BackendContext,
  rpc: Rpc,
  { scratch, process }: Server,
  keyNames: () => string[],
): BorrowOptions['openShell'] {
  const folders = [root, ...addedFolders(policy, realPath(root), realPath(folderBehind(root)))]
  return async (line, timeoutMs) => {
    let isCutShort = true
    onCallEnd(async () => {
      if (isCutShort) await process.exited.then(() => Promise.all([cwd, ...folders].map(removeMountPoints)))
    })
    const hidden = [...keyNames(), 'RUST_LOG', 'LOG_FORMAT']
    const { exitCode, stdout, stderr } = await rpc.call<{ exitCode: number; stdout: string; stderr: string }>(
      'command/exec',
      {
        command: ['bash', '-c', line],
        cwd,
        timeoutMs,
        outputBytesCap: MAX_OUTPUT / 2,
        env: { ...Object.fromEntries(hidden.map((name) => [name, null])), TMPDIR: scratch },
        sandboxPolicy: {
          type: 'workspaceWrite',
          writableRoots: [...folders, scratch],
          networkAccess: policy.network,
          // Other agents' worktrees and settings are in the shared temporary folder.
          excludeSlashTmp: true,
          excludeTmpdirEnvVar: true,
        },
      },
    )
    isCutShort = exitCode === TIMED_OUT
    return { output: stdout + stderr, exitCode }
  }
}
