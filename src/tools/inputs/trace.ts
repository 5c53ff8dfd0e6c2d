// Records what one call's agent sees. It guards against a stale result by failing closed: a use is stored for checking
// only if it is of a kind that `Recheck` can judge, and any other keeps the result out of later runs.
import { isAbsolute } from 'node:path'
import { digestOf, sealOf } from '../../common/digest.js'
import type { AgentRequest } from '../../contract/backend.js'
import type { AgentInputs, SeenUse, UnsealedInputs } from '../../contract/inputs.js'
import type { Json } from '../../contract/json.js'
import { TOOL_NAMES } from '../../contract/policy.js'
import { readBytes } from '../disk.js'
import { shownPath } from '../files.js'
import type { Job, ToolResult } from '../tool.js'
import { namesFolder, type Opening, Sight, type WatchedTools, WRITERS } from './sight.js'
import type { SealableTrace, TraceSlot } from './slot.js'

const MAX_INPUT_CHARACTERS = 4_000_000

/** A clone has other reflogs and other files in `.git` for the same refs and index. */
const READS_GIT_ITSELF =
  /reflog|@\{|FETCH_HEAD|ORIG_HEAD|COMMIT_EDITMSG|\.git\/(logs|objects|index|packed|lfs|worktrees)|count-objects|\bfsck\b|\bworktree +list\b|\b(log|rev-list) ([^|;&]{0,200} )?-g\b/

export function fileDigest(path: string): string {
  try {
    return digestOf(readBytes(path))
  } catch (error) {
    return String((error as NodeJS.ErrnoException).code)
  }
}

export class Trace implements SealableTrace {
  private opening: Opening | undefined
  private sight: Sight | undefined
  private uses: (SeenUse & { file?: string })[] = []
  private readonly left = new Map<string, string>()
  private characters = 0
  /** Whether something that it read names the project's folder. */
  private namesTop = false
  private hasRunCommand = false

  /** The trace of a call, which lasts over its tries. */
  static in(slot: TraceSlot): Trace {
    const trace = slot.trace instanceof Trace ? slot.trace : new Trace(slot)
    slot.trace = trace
    return trace
  }

  private constructor(private readonly slot: TraceSlot) {
    const { earlier } = slot
    if (!earlier) return
    this.uses = earlier.uses.map((use) => ({ ...use, file: undefined }))
    for (const { path, saw } of earlier.left ?? []) this.left.set(path, saw)
    this.namesTop = earlier.folder !== undefined
    this.opening = { reach: earlier.reach, briefing: earlier.briefing, gitStatus: earlier.gitStatus }
    slot.ownRunOnly ??= earlier.ownRunOnly
    slot.denied ??= earlier.denied
  }

  /** What a command left in its wall is gone by then. */
  get canGoOn(): boolean {
    return !this.hasRunCommand && this.slot.unusable === undefined
  }

  /** Takes the tools of each try. */
  open(toolbox: WatchedTools): Sight {
    const sight = new Sight(toolbox)
    const opening = sight.opening()
    this.sight = sight
    this.opening ??= opening
    if (opening !== this.opening && JSON.stringify(opening) !== JSON.stringify(this.opening))
      this.slot.unusable ??= 'its tools or instructions changed while it ran'
    if (!this.slot.isAsDescribed(toolbox.agent.request))
      this.slot.unusable ??= 'the back end changed its prompt or its model'
    return sight
  }

  async follow(sight: Sight, tool: string, input: unknown): Promise<ToolResult> {
    const { toolbox } = sight
    let job: Job | undefined
    const result = await toolbox.answer(tool, input, (started, run) => {
      job = started
      if (sight.canRepeat(tool, started)) return run()
      if (WRITERS.has(tool)) return this.write(started, run)
      if (tool === 'Bash') return this.command(sight, input, started, run)
      this.slot.ownRunOnly ??= 'it used the web'
      return run()
    })
    const isKnown = tool === 'Skill' || (TOOL_NAMES as string[]).includes(tool)
    if (!isKnown && toolbox.offered.some(({ name }) => name === tool)) this.slot.ownRunOnly ??= 'it used an MCP tool'
    else if (!job || sight.canRepeat(tool, job)) {
      const file = tool === 'Read' && job ? shownPath(job.root, job.leave.path as string) : undefined
      this.add(sight, tool, input, sight.saw(tool, result, job), file)
      this.namesTop ||= sight.isContent(tool, result) && namesFolder(result.text, sight.top)
    }
    return result
  }

  soFar(request: AgentRequest): (result: Json, answeredBy?: string) => AgentInputs | undefined {
    const { slot, sight, opening, namesTop } = this
    const { ownRunOnly, unusable, denied } = slot
    const [uses, left] = [[...this.uses], new Map(this.left)]
    return (result, answeredBy) => {
      if (!sight || !opening) return undefined
      const { date } = sight.toolbox.knowledge
      const words = JSON.stringify([request.prompt, request.definition?.instructions, request.schema, result])
      const names = (folder: string | undefined): boolean =>
        folder !== undefined && namesFolder(words, JSON.stringify(folder).slice(1, -1))
      const inputs: UnsealedInputs = {
        ...{ call: slot.call(), model: slot.model, answeredBy, ...opening, unusable, denied },
        // What it left in a file stands for what it read there.
        uses: uses
          .filter(({ file }) => !left.has(file as string))
          .map(({ tool, input, saw }) => ({ tool, input, saw })),
        left: left.size > 0 ? [...left].map(([path, saw]) => ({ path, saw })) : undefined,
        folder: namesTop || names(sight.top) ? sight.top : undefined,
        date: words.includes(date) && !request.prompt.includes(date) ? date : undefined,
        ownRunOnly: ownRunOnly ?? (names(sight.scratch) ? "it named its run's scratch folder" : undefined),
      }
      return { ...inputs, seal: sealOf(inputs, result) }
    }
  }

  private add(sight: Sight, tool: string, given: unknown, saw: string, file?: string): void {
    const input = sight.portable(JSON.stringify(given ?? null))
    this.characters += input.length
    if (this.characters > MAX_INPUT_CHARACTERS) this.slot.unusable ??= 'it did more than can be recorded'
    else this.uses.push({ tool, input, saw, file })
  }

  private async write<Result>({ root, leave }: Job, run: () => Promise<Result>): Promise<Result> {
    const file = leave.path as string
    const path = shownPath(root, file)
    this.slot.ownRunOnly ??= isAbsolute(path) ? 'it wrote outside the project' : 'it wrote in the project'
    try {
      return await run()
    } finally {
      this.left.set(path, fileDigest(file))
    }
  }

  private async command<Result>(sight: Sight, input: unknown, job: Job, run: () => Promise<Result>): Promise<Result> {
    const { slot } = this
    const { leave, request, effects, state } = job
    this.hasRunCommand = true
    if (leave.where !== 'wall') slot.ownRunOnly ??= 'it ran a command outside the wall'
    else if (request.isolation) slot.ownRunOnly ??= 'it ran a command in a worktree'
    else if (!state.checksInputs) slot.unusable ??= 'it ran a command, in a run without --reuse inputs'
    else {
      const { readableState } = await import('./readable-state.js')
      const before = await readableState(job)
      try {
        return await run()
      } finally {
        const after = await readableState(job)
        if (effects.hosts?.length) slot.ownRunOnly ??= 'a command reached a host'
        if (typeof effects.exitCode !== 'number') slot.ownRunOnly ??= 'a command was ended early'
        if (READS_GIT_ITSELF.test(JSON.stringify(input))) slot.ownRunOnly ??= "a command read git's own files"
        if (effects.wrote?.length) {
          slot.ownRunOnly ??= 'a command wrote in the project'
          this.uses = this.uses.filter(({ tool }) => tool !== 'Bash')
        } else if (before?.stamp !== after?.stamp) slot.unusable ??= 'files changed while its command ran'
        if (after) this.add(sight, 'Bash', input, after.digest)
        else slot.unusable ??= 'its command could read more than can be recorded'
      }
    }
    return run()
  }
}
