import { rmdir } from 'node:fs/promises'
import { join } from 'node:path'
import * as z from 'zod'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { messageOf } from '../../contract/errors.js'
import { TOOL_NEEDS } from '../../contract/policy.js'
import type { Searcher } from '../../tools/searcher.js'
import { MAX_OUTPUT } from '../../tools/tool.js'
import { openToolbox, type Toolbox } from '../../tools/toolbox.js'
import type { Server } from './launch.js'
import type { ToolCall } from './messages.js'
import type { Rpc } from './rpc.js'

const BASH_INPUT = z.object({
  command: z.string(),
  timeout: z.int().positive().max(600_000).default(120_000).describe('In milliseconds'),
})

const { $schema, ...bashSchema } = z.toJSONSchema(BASH_INPUT, { io: 'input' })
const BASH = {
  type: 'function',
  name: 'Bash',
  description: "Runs a shell command in the project's folder, and returns its output.",
  inputSchema: bashSchema,
}

/** Codex's sandbox makes these folders, to mount them read-only, and leaves them when a command is cut short. */
async function removeMountPoints(cwd: string): Promise<void> {
  // Only an empty folder can go this way.
  await Promise.allSettled(['.git', '.codex', '.agents', '.aws'].map((name) => rmdir(join(cwd, name))))
}

/** The tools of one try: Cordon's own for files, and a shell inside Codex's sandbox. */
export class LentTools {
  private readonly files: Toolbox

  constructor(
    private readonly request: AgentRequest,
    private readonly context: BackendContext,
    private readonly rpc: Rpc,
    private readonly server: Server,
    searcher: Searcher,
  ) {
    const tools = request.tools.filter((tool) => TOOL_NEEDS[tool] === 'read' || TOOL_NEEDS[tool] === 'write')
    this.files = openToolbox({ ...request, tools }, context, searcher)
  }

  get offered(): object[] {
    const { tools, askableTools } = this.request
    return [...this.files.offered, ...([...tools, ...askableTools].includes('Bash') ? [BASH] : [])]
  }

  /** The answer to Codex. A refusal or a mistake is a result, which the model can act on. */
  async run(call: ToolCall, hidden: string[]): Promise<object> {
    const isShell = call.tool === 'Bash' && this.offered.includes(BASH)
    const [success, text] = await (isShell ? this.shell(call, hidden) : this.file(call)).catch(
      (error) => [false, messageOf(error)] as const,
    )
    return { success, contentItems: [{ type: 'inputText', text }] }
  }

  private async file({ callId, tool, arguments: input }: ToolCall): Promise<[boolean, string]> {
    const [result] = await this.files.run([{ type: 'tool-call', toolCallId: callId, toolName: tool, input }])
    const output = result?.output
    return [output?.type === 'text', output && 'value' in output ? String(output.value) : '']
  }

  private async shell({ callId: id, arguments: input }: ToolCall, hidden: string[]): Promise<[boolean, string]> {
    const { command, timeout } = BASH_INPUT.parse(input)
    const { cwd, tools, policy } = this.request
    const { askPermission, report, onCallEnd } = this.context
    const { scratch, process } = this.server
    if (!tools.includes('Bash') && !(await askPermission({ tool: 'Bash', detail: command }))) {
      return [false, 'The operator did not allow this.']
    }
    report({ type: 'tool-start', id, tool: 'Bash', detail: command })
    let isCutShort = true
    onCallEnd(async () => {
      if (isCutShort) await process.exited.then(() => removeMountPoints(cwd))
    })
    const { exitCode, stdout, stderr } = await this.rpc
      .call<{ exitCode: number; stdout: string; stderr: string }>('command/exec', {
        command: ['bash', '-c', command],
        cwd,
        timeoutMs: timeout,
        outputBytesCap: MAX_OUTPUT / 2,
        env: {
          ...Object.fromEntries([...hidden, 'RUST_LOG', 'LOG_FORMAT'].map((name) => [name, null])),
          TMPDIR: scratch,
        },
        sandboxPolicy: {
          type: 'workspaceWrite',
          writableRoots: [cwd, scratch],
          networkAccess: policy.network,
          // Other agents' worktrees and settings are in the shared temporary folder.
          excludeSlashTmp: true,
          excludeTmpdirEnvVar: true,
        },
      })
      .finally(() => report({ type: 'tool-end', id }))
    // 124 is the status of a command that ran out of time.
    isCutShort = exitCode === 124
    return [true, `${stdout}${stderr}${exitCode === 0 ? '' : `\nExit status ${exitCode}`}`]
  }
}
