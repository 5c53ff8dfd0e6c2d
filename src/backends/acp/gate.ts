import { existsSync } from 'node:fs'
import {
  type ReadTextFileRequest,
  type ReadTextFileResponse,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type ToolCallUpdate,
  type ToolKind,
  type WriteTextFileRequest,
} from '@agentclientprotocol/sdk/unstable'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { messageOf } from '../../contract/errors.js'
import type { ToolName } from '../../contract/policy.js'
import { replaceFile } from '../../contract/replace-file.js'
import { type Access, pathGuard } from '../../policy/path-guard.js'
import { readTextFile } from '../../tools/project-files.js'
import type { Profile } from './profile.js'

/** Answers, by the policy, all that an agent asks of its client during one try. */
export interface Gate {
  /** `call` is the request's tool call, with what earlier updates said of it. */
  permit(call: ToolCallUpdate): Promise<boolean>
  read(request: ReadTextFileRequest): ReadTextFileResponse
  write(request: WriteTextFileRequest): Promise<void>
}

const WRITERS: ToolName[] = ['Write', 'Edit']

/** Any one of these tools grants a kind of call. No policy grants another kind, such as an MCP tool or a change of mode. */
const GRANTED_BY: Partial<Record<ToolKind, ToolName[]>> = {
  read: ['Read'],
  search: ['Glob', 'Grep', 'WebSearch'],
  edit: WRITERS,
  delete: WRITERS,
  move: WRITERS,
  execute: ['Bash'],
  fetch: ['WebFetch'],
}

/** A tool call in Cordon's words, where it has them. */
export function describeCall(call: ToolCallUpdate): { tool: string; detail: string } {
  const tool = GRANTED_BY[call.kind ?? 'other']?.[0] ?? call.name ?? call.kind ?? 'other'
  return { tool, detail: pathsOf(call).join(', ') || (call.title ?? '') }
}

/** "Always" is never chosen: the agent would stop asking, for other calls too. */
export function chooseOption({ options }: RequestPermissionRequest, allowed: boolean): RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === (allowed ? 'allow_once' : 'reject_once'))
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } }
}

export function openGate(request: AgentRequest, { report, askPermission }: BackendContext, profile: Profile): Gate {
  const { tools, askableTools } = request
  const guard = pathGuard(request.cwd, request)
  /** Files that a granted request has named. Each may be written once without asking again. */
  const approved = new Set<string>()
  /** One use of a tool can come back to a path several times. */
  let lastRefused: string | undefined

  async function grant(candidates: ToolName[], named: { tool: string; detail: string }): Promise<boolean> {
    if (candidates.some((tool) => tools.includes(tool))) return true
    // A search of files and one of the web look alike, so a person could not be told which they were allowing.
    const askable = candidates.find((tool) => askableTools.includes(tool) && tool !== 'WebSearch')
    if (askable) return askPermission({ tool: askable, detail: named.detail })
    report({ type: 'denied', ...named })
    return false
  }

  function admit(path: string, access: Access): string {
    const verdict = guard(path, access)
    if (verdict.allowed) return verdict.path
    if (path !== lastRefused) report({ type: 'denied', tool: access === 'read' ? 'Read' : 'Write', detail: path })
    lastRefused = path
    throw RequestError.invalidRequest(undefined, `You may not ${access} ${path}: ${verdict.reason}.`)
  }

  return {
    async permit(call) {
      const candidates = GRANTED_BY[call.kind ?? 'other'] ?? []
      const writes = candidates === WRITERS
      const verdicts = pathsOf(call).map((path) => guard(path, writes ? 'write' : 'read'))
      const unplaced = verdicts.length === 0 && (writes || call.kind === 'read')
      const open = !unplaced && verdicts.every(({ allowed }) => allowed)
      if (!(await grant(open ? candidates : [], describeCall(call)))) return false
      for (const verdict of verdicts) if (writes && verdict.allowed) approved.add(verdict.path)
      return true
    },
    read({ path, line, limit }) {
      // An agent reads a file before it asks to change it, so the refusal of a write comes later, and is counted as one.
      if (!tools.some((tool) => tool === 'Read' || WRITERS.includes(tool))) {
        report({ type: 'denied', tool: 'Read', detail: path })
        throw RequestError.invalidRequest(undefined, 'You may not read files.')
      }
      const real = admit(path, 'read')
      if (!existsSync(real)) {
        if (profile.missingFileIsEmpty) return { content: '' }
        throw RequestError.resourceNotFound(path)
      }
      const lines = explained(() => readTextFile(real).toString()).split(/(?<=\n)/)
      const first = Math.max((line ?? 1) - 1, 0)
      return { content: lines.slice(first, first + (limit ?? lines.length)).join('') }
    },
    async write({ path, content }) {
      const allowed = approved.delete(admit(path, 'write')) || (await grant(WRITERS, { tool: 'Write', detail: path }))
      if (!allowed) throw RequestError.invalidRequest(undefined, 'You may not write files.')
      // A person may have taken long to answer, and the path may lead elsewhere by now.
      const real = admit(path, 'write')
      explained(() => replaceFile(real, content, 'shared'))
    },
  }
}

function pathsOf({ locations, content }: ToolCallUpdate): string[] {
  const changed = (content ?? []).flatMap((part) => (part.type === 'diff' ? part.path : []))
  return [...new Set([...(locations ?? []).map(({ path }) => path), ...changed])]
}

/** The protocol tells an agent only "Internal error" of any other throw. */
function explained<Result>(work: () => Result): Result {
  try {
    return work()
  } catch (error) {
    throw RequestError.invalidRequest(undefined, messageOf(error))
  }
}
