import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { SIZES } from '../common/sizes.js'
import { messageOf } from '../common/text.js'
import { withStopSignal } from '../operator/exit.js'
import { warn } from '../operator/output.js'
import { setUpRun } from '../operator/run-setup.js'
import { faultResult } from './results.js'
import { type ServerFlags, ServerRuns } from './runs.js'
import { serverTools } from './tools.js'

/** The transport ends the connection past this, so args that are merely over their limit must still fit. */
const MOST_MESSAGE_BYTES = 2 * SIZES.args

const INSTRUCTIONS =
  'Cordon runs workflows: sandboxed scripts that direct many agents and return one result. Use run_workflow when the user asks for a workflow or says "ultracode".'

/** Serves one client until it leaves or a signal comes, and then stops every run, resumable. */
export async function serve(flags: ServerFlags, version: string): Promise<void> {
  if (descendsFromAgent()) process.env.CORDON_AGENT = '1'
  // A client shows little of a server that exits. So this one starts, and each run is refused with the reason.
  const setup = await setUpRun(flags, { ask: false }).catch((error) => warn(messageOf(error)))
  const server = new Server({ name: 'cordon', version }, { capabilities: { tools: {} }, instructions: INSTRUCTIONS })
  const runs = new ServerRuns(server, flags)
  const tools = serverTools(runs, flags, setup?.guideline)

  server.onerror = (error) => warn(messageOf(error))
  server.setRequestHandler('tools/list', () => ({ tools: tools.map(({ call, ...declared }) => declared) }))
  server.setRequestHandler('tools/call', ({ params }, context) => {
    const tool = tools.find(({ name }) => name === params.name)
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool named ${params.name}.`)
    return tool.call(params.arguments, context.mcpReq).catch(faultResult)
  })

  await withStopSignal(async (signal) => {
    const over = new Promise<unknown>((end) => {
      // The transport closes when standard input ends or standard output breaks.
      server.onclose = () => end(undefined)
      signal.addEventListener('abort', end)
    })
    await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MOST_MESSAGE_BYTES }))
    await over
    await runs.close()
  })
}

/** Codex gives its MCP servers a bare environment, so an agent's mark may be only on a process further up. */
function descendsFromAgent(): boolean {
  for (let pid = process.ppid; pid > 1; ) {
    const ancestor = inspect(pid)
    if (!ancestor || ancestor.marked) return ancestor !== undefined
    pid = ancestor.parent
  }
  return false
}

/** `undefined` for a process that has gone or is another user's, and on Windows. */
function inspect(pid: number): { parent: number; marked: boolean } | undefined {
  try {
    if (process.platform === 'linux') {
      const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1])
      return { parent, marked: /(^|\0)CORDON_AGENT=[^\0]/.test(readFileSync(`/proc/${pid}/environ`, 'utf8')) }
    }
    const line = execFileSync('/bin/ps', ['-Eww', '-o', 'ppid=,command=', '-p', String(pid)], { stdio: 'pipe' })
    return { parent: Number.parseInt(String(line), 10), marked: / CORDON_AGENT=\S/.test(String(line)) }
  } catch {
    return undefined
  }
}
