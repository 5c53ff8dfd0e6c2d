// What an agent sees, as digests that are equal in another checkout. Recording and checking both go through here, so
// that they cannot disagree. It guards against a stale result: all that is not known to be irrelevant is in a digest.

import { digestOf } from '../../common/digest.js'
import { isInside } from '../../common/programs.js'
import type { UnsealedInputs } from '../../contract/inputs.js'
import type { ToolName } from '../../contract/policy.js'
import { projectRoot } from '../../policy/folders.js'
import { coversTool } from '../../policy/rules.js'
import { toolsNeeding } from '../../policy/tool-names.js'
import type { Knowledge } from '../knowledge/knowledge.js'
import type { Agent, Around, Job, OfferedTool, ToolResult } from '../tool.js'

/** The part of an agent's toolbox through which it sees. */
export interface WatchedTools {
  agent: Agent
  offered: OfferedTool[]
  background: string[]
  knowledge: Knowledge
  answer(name: string, given: unknown, around: Around): Promise<ToolResult>
}

export type Opening = Pick<UnsealedInputs, 'reach' | 'briefing' | 'gitStatus'>

const READERS = new Set<string>(toolsNeeding('read'))
export const WRITERS = new Set<string>(toolsNeeding('write'))

/** Parts of a policy that reach an agent only through its tools, its deny rules and its briefing, or not at all. */
const SHOWN_ELSEWHERE = new Set([
  ...['allow', 'network', 'run', 'hosts', 'outside', 'deny', 'mcp', 'trustProject', 'models', 'agentTypes'],
])

const schemaDigests = new WeakMap<object, string>()

function schemaDigest(schema: object): string {
  if (!schemaDigests.has(schema)) schemaDigests.set(schema, digestOf(JSON.stringify(schema)))
  return schemaDigests.get(schema) as string
}

const isNameCharacter = (character = ''): boolean => /[\w.-]/.test(character)
const inJson = (text: string): string => JSON.stringify(text).slice(1, -1)

/** `/app` is not in `src/app` or in `/apple`. */
function replaceFolder(text: string, folder: string, mark: string): string {
  return text.replaceAll(folder, (found, at: number) =>
    isNameCharacter(text[at - 1]) || isNameCharacter(text[at + found.length]) ? found : mark,
  )
}

export function namesFolder(text: string, folder: string): boolean {
  for (let at = text.indexOf(folder); at !== -1; at = text.indexOf(folder, at + 1))
    if (!isNameCharacter(text[at - 1]) || text[at - 2] === '\\') return true
  return false
}

export class Sight {
  /** The root of the project, or of the agent's worktree. */
  readonly top: string
  readonly scratch: string | undefined
  /** Each folder that is elsewhere in another run, with its mark. JSON text has no tab of its own. */
  private readonly marks: [folder: string, mark: string][]

  constructor(readonly toolbox: WatchedTools) {
    const { root, state } = toolbox.agent
    this.top = projectRoot(root)
    this.scratch = state.madeScratch
    this.marks = [[this.top, '\tproject']]
    if (this.scratch !== undefined) this.marks.unshift([this.scratch, '\tscratch'])
  }

  opening(): Opening {
    const { agent, offered, background, knowledge } = this.toolbox
    const { request, reach, pathRules } = agent
    const names = [...new Set([...request.tools, ...(request.limitedTools ?? []), ...request.askableTools])]
    const has = (...tools: ToolName[]): boolean => tools.some((tool) => names.includes(tool))
    // A rule on reading also bounds writing, and a command is bound by the rules on files and hosts.
    const bounding: ToolName[] = has('Bash')
      ? [...names, 'Read', 'Edit', 'WebFetch']
      : names.length > 0
        ? [...names, 'Read']
        : []
    const { deny: _deny, protectedFolders: _protected, original: _original, otherFolders = [], ...places } = pathRules
    const bounds = [
      [request.tools, request.limitedTools, request.askableTools, request.toolRules, request.definition?.tools],
      offered.map(({ name, description, inputSchema }) => [name, description, schemaDigest(inputSchema)]),
      reach.deny
        .filter((rule) => bounding.some((tool) => coversTool(rule, tool)))
        .map(({ text, base }) => [text, base]),
      has('Bash', 'WebFetch') && [request.policy.network, request.policy.hosts],
      names.length > 0 && [
        Object.entries(request.policy).filter(([key]) => !SHOWN_ELSEWHERE.has(key)),
        otherFolders.filter((folder) => folder !== this.scratch),
        places,
      ],
    ]
    const { gitStatus, environment } = knowledge
    // The date and the kernel's release would rerun everything daily, and on each new machine.
    const lasting = environment.replace(/^(Today's date:|Platform: \S+).*$/gm, '$1')
    const briefing = background.filter((part) => part !== gitStatus && part !== environment)
    return {
      reach: digestOf(this.portable(JSON.stringify(bounds))),
      briefing: digestOf(this.portable(JSON.stringify([...briefing, lasting]))),
      gitStatus: gitStatus && digestOf(gitStatus),
    }
  }

  /** Whether a use does nothing that outlasts the agent's call, and so can be done again to see what it gives. */
  canRepeat(tool: string, { request, leave }: Job): boolean {
    if (READERS.has(tool)) return true
    return WRITERS.has(tool) && request.isolation !== undefined && isInside(this.top, leave.path as string)
  }

  /** Whether a result is the project's own text, in which a folder's name is content. */
  isContent(tool: string, { isError }: ToolResult): boolean {
    return READERS.has(tool) && !isError
  }

  saw(tool: string, result: ToolResult, job: Job | undefined): string {
    const { text, ...rest } = result
    const words = this.isContent(tool, result) ? text : this.portable(JSON.stringify(text))
    return digestOf(words, JSON.stringify(rest), this.portable(JSON.stringify(job?.effects.read ?? [])))
  }

  portable(json: string): string {
    return this.marks.reduce((text, [folder, mark]) => replaceFolder(text, inJson(folder), mark), json)
  }

  /** Throws for a scratch folder that this run does not have. */
  local(portable: string): unknown {
    return JSON.parse(
      this.marks.reduce((text, [folder, mark]) => text.replaceAll(mark, () => inJson(folder)), portable),
    )
  }
}
