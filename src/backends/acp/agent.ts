import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk/unstable'
import { messageOf } from '../../common/text.js'
import { AgentError } from '../../contract/errors.js'
import { withPrivateFolder } from '../../process/scratch.js'
import { type AgentProcess, type Exit, startProcess } from '../../process/start.js'
import { describeAgentFailure } from './failure.js'
import type { OwnTools } from './own-tools.js'
import type { AgentLaunch } from './profile.js'

/** Hears what the agent says in one session, for as long as one try lasts. */
export interface Listener extends Pick<OwnTools, 'read' | 'write'> {
  update(update: acp.SessionUpdate): void
  permit(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse>
}

/** One running agent program. */
interface AcpAgent {
  connection: acp.ClientConnection
  /** Resolves once it has answered `initialize`, and rejects with an `AgentError`. */
  ready: Promise<acp.InitializeResponse>
  /** The empty folder in which it works, if it has one. */
  folder?: string
  /** By session. A request for any other session is refused. */
  listeners: Map<string, Listener>
  /** Ends it and all that it started. */
  end(): Promise<Exit>
}

interface AgentSettings {
  env: NodeJS.ProcessEnv
  /** The name that the program must give. */
  name?: string
  authMethod?: string
}

const START_LIMIT_MS = 120_000

export function startAgent({ command, env, files }: AgentLaunch, settings: AgentSettings): AcpAgent {
  let folder: string | undefined
  const start = (cwd: string): AgentProcess => {
    folder = files && cwd
    for (const [name, text] of Object.entries(files ?? {})) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true })
      writeFileSync(join(cwd, name), text)
    }
    return startProcess(command, [], {
      cwd,
      env: { ...settings.env, ...env },
      shell: true,
      privateFolder: files && cwd,
    })
  }
  const program = files ? withPrivateFolder(start) : start(process.cwd())
  const { end } = program

  const listeners = new Map<string, Listener>()
  const listener = ({ sessionId }: { sessionId: string }): Listener => {
    const found = listeners.get(sessionId)
    if (found) return found
    throw acp.RequestError.invalidRequest(undefined, 'That session has no turn in progress.')
  }
  const connection = acp
    .client({ name: 'cordon' })
    .onNotification('session/update', ({ params }) => listeners.get(params.sessionId)?.update(params.update))
    .onRequest(
      'session/request_permission',
      ({ params }) => listeners.get(params.sessionId)?.permit(params) ?? { outcome: { outcome: 'cancelled' } },
    )
    .onRequest('fs/read_text_file', ({ params }) => listener(params).read(params))
    .onRequest('fs/write_text_file', ({ params }) => listener(params).write(params))
    .connect(
      acp.ndJsonStream(Writable.toWeb(program.stdin), Readable.toWeb(program.stdout) as ReadableStream<Uint8Array>),
    )
  void program.exited.then(() => connection.close())

  async function initialize(): Promise<acp.InitializeResponse> {
    const tooSlow = setTimeout(() => connection.close(new Error('it did not answer in time')), START_LIMIT_MS)
    try {
      const response = await connection.agent.request('initialize', {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: { fs: { readTextFile: true, writeTextFile: true } },
      })
      if (response.protocolVersion !== acp.PROTOCOL_VERSION)
        throw new Error(`it speaks version ${response.protocolVersion}`)
      if (settings.name && response.agentInfo?.name !== settings.name) throw new Error(`it is not ${settings.name}`)
      if (settings.authMethod) await connection.agent.request('authenticate', { methodId: settings.authMethod })
      return response
    } catch (error) {
      const exit = await end()
      const failure = error instanceof acp.RequestError ? describeAgentFailure(error) : undefined
      if (failure?.kind === 'auth') throw failure
      throw new AgentError(
        'setup',
        `"${command}" did not start as an ACP agent (${messageOf(error)}). It ${exit.summary}`,
      )
    } finally {
      clearTimeout(tooSlow)
    }
  }

  const ready = initialize()
  // Whoever started it may have been stopped, and wait no more.
  ready.catch(() => {})
  return { connection, ready, folder, listeners, end }
}

/** One call's hold on an agent program. */
export interface Lease {
  agent: AcpAgent
  /** Gives the program no new call, and ends it with the last one that it has. */
  retire(): void
  release(): Promise<void>
}

interface Pool {
  /** Calls with the same key share a program. A call with no key has one to itself. */
  lease(key: string | undefined, start: () => AcpAgent): Lease
  close(): Promise<void>
}

interface Entry {
  agent: AcpAgent
  /** Absent once retired. */
  key?: string
  holders: number
  served: number
  idle?: NodeJS.Timeout
}

// An agent that cannot close a session keeps each one in memory.
const CALLS_FOR_EACH_PROGRAM = 200
// So that a host that never calls `close` still exits.
const IDLE_MS = 30_000

export function openPool(): Pool {
  const entries = new Set<Entry>()

  async function end(entry: Entry): Promise<void> {
    entry.key = undefined
    clearTimeout(entry.idle)
    await entry.agent.end()
    entries.delete(entry)
  }

  function lease(key: string | undefined, start: () => AcpAgent): Lease {
    const shared = [...entries].find(
      (entry) => key !== undefined && entry.key === key && !entry.agent.connection.signal.aborted,
    )
    const entry: Entry = shared ?? { agent: start(), key, holders: 0, served: 0 }
    entries.add(entry)
    clearTimeout(entry.idle)
    entry.holders++
    if (++entry.served === CALLS_FOR_EACH_PROGRAM) entry.key = undefined
    return {
      agent: entry.agent,
      retire() {
        entry.key = undefined
      },
      async release() {
        if (--entry.holders > 0) return
        if (entry.key === undefined || entry.agent.connection.signal.aborted) await end(entry)
        else entry.idle = setTimeout(() => void end(entry), IDLE_MS)
      },
    }
  }

  return { lease, close: async () => void (await Promise.all([...entries].map(end))) }
}
