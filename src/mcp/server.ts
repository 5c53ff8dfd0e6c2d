import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { SIZES } from '../common/sizes.js'
import { messageOf } from '../common/text.js'
import { withStopSignal } from '../operator/exit.js'
import { warn } from '../operator/output.js'
import { setUpRun } from '../operator/run-setup.js'
import { descendsFromAgent } from './nesting.js'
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
