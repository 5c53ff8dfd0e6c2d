// Whether an agent would see again what one saw before. It guards against a stale result by asking the very tools that
// a fresh agent would get, under today's policy and hooks, and it never lets a use run that could change anything.
import { resolve } from 'node:path'
import { clip } from '../../common/text.js'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { AgentInputs, SeenUse } from '../../contract/inputs.js'
import type { ToolState } from '../state.js'
import type { BorrowOptions, Job } from '../tool.js'
import { borrowTools, detailOf, type Toolbox } from '../toolbox.js'
import { type Opening, Sight } from './sight.js'
import { fileDigest } from './trace.js'

/** What searches and commands would see, for as long as nothing is expected to change. */
export type Looks = Map<string, Promise<string | undefined>>

export class Recheck {
  private readonly sight: Sight
  private readonly opening: Opening

  private constructor(private readonly toolbox: Toolbox) {
    this.sight = new Sight(toolbox)
    this.opening = this.sight.opening()
  }

  /** For all calls with the options of this one. Rejects as `borrowTools` does. */
  static async open(request: AgentRequest, state: ToolState, tools: unknown, signal: AbortSignal): Promise<Recheck> {
    const context: BackendContext = {
      signal,
      report() {},
      askPermission: async () => false,
      onCallEnd() {},
      toolState: state,
    }
    // With no agent's number, nothing is recorded.
    return new Recheck(await borrowTools({ ...request, agentId: -1 }, context, tools as BorrowOptions))
  }

  /** The first difference that needs no tool to find, in words. */
  changedAtStart({ reach, briefing, gitStatus, date }: AgentInputs): string | undefined {
    if (reach !== this.opening.reach) return 'its tools, or the policy that bounds them'
    if (briefing !== this.opening.briefing) return 'its instructions or skills'
    if (gitStatus !== undefined && gitStatus !== this.opening.gitStatus) return "git's status"
    return date !== undefined && date !== this.toolbox.knowledge.date ? 'the date, which its answer names' : undefined
  }

  /** The first difference in what its tools gave. `lastLeft` is how the run's agents last left each file that they wrote. */
  async changed(inputs: AgentInputs, looks: Looks, lastLeft: ReadonlyMap<string, string>): Promise<string | undefined> {
    if (inputs.folder !== undefined && inputs.folder !== this.sight.top) return "the project's folder, which it names"
    for (const { path, saw } of inputs.left ?? []) {
      const now = fileDigest(resolve(this.toolbox.agent.root, path))
      if (now !== saw && now !== lastLeft.get(path)) return clip(path, 200)
    }
    // Each agent comes upon instructions for itself.
    const toolbox = this.toolbox.anew()
    for (const use of inputs.uses) if ((await this.look(toolbox, use, looks)) !== use.saw) return describe(use)
    return undefined
  }

  private look(toolbox: Toolbox, use: SeenUse, looks: Looks): Promise<string | undefined> {
    const look = (): Promise<string | undefined> => this.repeat(toolbox, use, looks).catch(() => undefined)
    return use.tool === 'Glob' || use.tool === 'Grep' ? once(looks, use.tool + use.input, look) : look()
  }

  private async repeat(toolbox: Toolbox, { tool, input }: SeenUse, looks: Looks): Promise<string | undefined> {
    let job: Job | undefined
    const result = await toolbox.answer(tool, this.sight.local(input), async (started, run) => {
      job = started
      if (this.sight.canRepeat(tool, started)) return run()
      throw new Error('This is not done again.')
    })
    const admitted = job
    if (!admitted || this.sight.canRepeat(tool, admitted)) return this.sight.saw(tool, result, admitted)
    if (tool !== 'Bash' || admitted.leave.where !== 'wall') return undefined
    const { readableState } = await import('./readable-state.js')
    return once(looks, 'Bash', async () => (await readableState(admitted))?.digest)
  }
}

function once(looks: Looks, key: string, look: () => Promise<string | undefined>): Promise<string | undefined> {
  if (!looks.has(key)) looks.set(key, look())
  return looks.get(key) as Promise<string | undefined>
}

function describe({ tool, input }: SeenUse): string {
  const detail = clip(detailOf(JSON.parse(input.replace(/\tproject\/?/g, '').replaceAll('\t', ''))), 200)
  if (tool === 'Read') return detail
  return tool === 'Bash' ? `what its command could read: ${detail}` : `${tool} ${detail}`
}
