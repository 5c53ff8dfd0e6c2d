// An agent's own tools, where Cordon cannot turn them off. Their permission requests and file calls are put to the same
// policy, hooks and journal as Cordon's own.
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
import { messageOf } from '../../common/text.js'
import type { BackendContext } from '../../contract/backend.js'
import type { ToolName } from '../../contract/policy.js'
import { isBinary } from '../../tools/disk.js'
import { load, store } from '../../tools/files.js'
import type { Toolbox } from '../../tools/toolbox.js'
import type { Profile } from './profile.js'

/** Answers all that an agent asks of its client during one try. */
export interface OwnTools {
  /** `call` is the request's tool call, with what earlier updates said of it. */
  permit(call: ToolCallUpdate): Promise<boolean>
  read(request: ReadTextFileRequest): Promise<ReadTextFileResponse>
  write(request: WriteTextFileRequest): Promise<void>
}

const WRITERS: ToolName[] = ['Write', 'Edit']

/** Any one of these stands for a kind of call. None stands for another kind, such as a change of mode. */
const STANDS_FOR: Partial<Record<ToolKind, ToolName[]>> = {
  read: ['Read'],
  search: ['Glob', 'Grep'],
  edit: WRITERS,
  delete: WRITERS,
  move: WRITERS,
  execute: ['Bash'],
  fetch: ['WebFetch'],
}

/** Whether a call is to one of the tools that Cordon lends, which judge and record themselves. */
export function isLent({ title, name, kind }: ToolCallUpdate, { onlySearchesWeb }: Profile): boolean {
  const isNamed = /^(mcp_+)?cordon(_+|[./:] ?)[\w-]+$/.test(name ?? title ?? '')
  return (kind ?? 'other') === 'other' && (onlySearchesWeb || isNamed)
}

/** A tool call in Cordon's words, where it has them. */
export function describeToolCall(call: ToolCallUpdate, profile: Profile): { tool: string; detail: string } {
  const tool = toolsOf(call, profile)[0] ?? call.name ?? call.kind ?? 'other'
  return { tool, detail: pathsOf(call).join(', ') || (call.title ?? '') }
}

/** "Always" is never chosen: the agent would stop asking, for other calls too. */
export function chooseOption({ options }: RequestPermissionRequest, allowed: boolean): RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === (allowed ? 'allow_once' : 'reject_once'))
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } }
}

function toolsOf({ kind }: ToolCallUpdate, { onlySearchesWeb }: Profile): ToolName[] {
  return kind === 'search' && onlySearchesWeb ? ['WebSearch'] : (STANDS_FOR[kind ?? 'other'] ?? [])
}

export function ownTools(tools: Toolbox, { report }: BackendContext, profile: Profile): OwnTools {
  /** Files that a granted request has named. Each may be written once without asking again. */
  const approved = new Set<string>()
  const best = (candidates: ToolName[]): ToolName | undefined =>
    candidates.find((tool) => tools.has(tool)) ?? candidates[0]

  return {
    async permit(call) {
      if (isLent(call, profile)) return true
      const tool = best(toolsOf(call, profile))
      const paths = pathsOf(call)
      if (tool === undefined) {
        report({ type: 'denied', ...describeToolCall(call, profile) })
        return false
      }
      if (tool === 'Bash' || tool === 'WebFetch' || tool === 'WebSearch') {
        const key = { Bash: 'command', WebFetch: 'url', WebSearch: 'query' }[tool]
        const given: unknown = Object(call.rawInput)[key]
        const target = typeof given === 'string' ? given : undefined
        return (await tools.permit(tool, target, { [key]: target ?? call.title ?? '' })) === undefined
      }
      for (const path of paths.length > 0 ? paths : [call.kind === 'search' ? '.' : undefined]) {
        if ((await tools.permit(tool, path, { file_path: path ?? call.title ?? '' })) !== undefined) return false
      }
      if (WRITERS.includes(tool)) for (const path of paths) approved.add(path)
      return true
    },
    async read({ path, line, limit }) {
      // An agent reads a file before it asks to change it, so one that may only write may do that too.
      const tool = best(['Read', ...WRITERS]) as ToolName
      const bytes = await tools
        .perform(tool, { file_path: path }, () => path, load)
        .catch((error) => explain(error, path))
      if (isBinary(bytes)) explain('It is binary, or text in an encoding other than UTF-8.', path)
      const lines = bytes.toString().split(/(?<=\n)/)
      const first = Math.max((line ?? 1) - 1, 0)
      return { content: lines.slice(first, first + (limit ?? lines.length)).join('') }
    },
    async write({ path, content }) {
      const input = { file_path: path, content }
      await tools
        .perform(
          best(WRITERS) as ToolName,
          input,
          () => path,
          (job) => store(job, content),
          approved.delete(path),
        )
        .catch((error) => explain(error, path))
    },
  }
}

function pathsOf({ locations, content }: ToolCallUpdate): string[] {
  const changed = (content ?? []).flatMap((part) => (part.type === 'diff' ? part.path : []))
  return [...new Set([...(locations ?? []).map(({ path }) => path), ...changed])]
}

/** The protocol tells an agent only "Internal error" of any other throw. */
function explain(error: unknown, path: string): never {
  if (Object(error).code === 'ENOENT') throw RequestError.resourceNotFound(path)
  throw RequestError.invalidRequest(undefined, messageOf(error))
}
