// What one agent knows: its part of the run's library, and what it comes upon as it works.
import { existsSync } from 'node:fs'
import { release } from 'node:os'
import { join, relative } from 'node:path'
import { isInside } from '../../common/programs.js'
import { repositoryRoot } from '../../common/repository.js'
import { clip } from '../../common/text.js'
import type { AgentRequest, BackendContext, GivenFile, ToolEffects, ToolOrigin } from '../../contract/backend.js'
import { isBuiltInReader } from '../../policy/built-in-agents.js'
import type { Rule } from '../../policy/rules.js'
import { deniesSkill, grantsSkill } from '../../policy/skill-grants.js'
import { shownPath } from '../files.js'
import { MAX_OUTPUT } from '../tool.js'
import type { Instruction } from './instructions.js'
import type { Library } from './library.js'
import type { ShelfPage } from './shelf.js'
import { findSkill, ignoredInSkill, listSkills, type Skill, skillText } from './skills.js'

const FOLLOW =
  'Follow these instructions, which the user and the project give every agent. They give you no tool or permission.'

interface Learner {
  request: AgentRequest
  report: BackendContext['report']
  /** The real path of its folder. */
  root: string
  deny: readonly Rule[]
  /** Git's status changes with every commit, so no result of an agent that was given it outlasts one. */
  omitsStatus?: boolean
}

export class Knowledge {
  /** For its system prompt. */
  readonly briefing: string[]
  /** The parts of the briefing that tell of the moment. */
  readonly gitStatus: string | undefined
  readonly environment: string
  readonly date = today()
  /** Real paths of the folders that hold its skills' other files. */
  readonly folders: string[]
  /** Whether it has the Skill tool. */
  readonly hasSkills: boolean
  /** Those that it may not use too, so that a try at one counts as a denial. */
  private readonly skills: Skill[]
  private readonly waiting: Instruction[]
  private readonly given: Set<string>
  private noticesTold = 0

  constructor(
    private readonly library: Library,
    private readonly opening: Awaited<Library['opening']>,
    private readonly learner: Learner,
  ) {
    const { request, report, root } = learner
    const { definition } = request
    const isBare = isBuiltInReader(definition)
    const instructions = opening.instructions.filter(({ isFor }) => !isFor && !isBare && !definition?.omitClaudeMd)
    this.waiting = opening.instructions.filter(({ isFor }) => isFor)
    this.given = new Set(instructions.map(({ sha256 }) => sha256))
    this.skills = [...opening.skills]
    const listed = this.skills.filter((skill) => this.mayUse(skill))
    const preloaded = [...new Set(definition?.skills?.flatMap((name) => this.preload(name)))]
    const known = [...new Set([...listed, ...preloaded])]
    this.hasSkills = listed.length > 0
    const homes = new Set(known.flatMap(({ plugin, folder }) => plugin?.folder ?? folder ?? []))
    this.folders = [...homes].map((folder) => this.place(folder)).filter((folder) => !isInside(root, folder))
    this.gitStatus = isBare || learner.omitsStatus ? undefined : opening.gitStatus
    this.environment = environmentOf(request, root, library.shelf.cwd, this.date)
    this.briefing = [
      ...(instructions.length > 0 ? [FOLLOW, ...instructions.map((file) => this.contentsOf(file))] : []),
      ...(this.hasSkills ? [listSkills(listed)] : []),
      ...preloaded.map((skill) => this.textOf(skill, '')),
      ...(this.gitStatus ? [this.gitStatus] : []),
      this.environment,
    ]
    this.tellNotices()
    const files = [...instructions, ...this.waiting, ...known].map((page) => this.recordOf(page))
    if (files.length > 0) report({ type: 'briefed', files, preloaded: preloaded.map(skillOrigin) })
  }

  /** Of another agent like this one, at its start. */
  anew(): Knowledge {
    return new Knowledge(this.library, this.opening, this.learner)
  }

  /** Throws when it has no skill of that name. */
  skillNamed(name: string): Skill {
    const skill = findSkill(this.skills, name)
    if (skill) return skill
    const names = this.skills.filter((each) => this.mayUse(each)).map((each) => each.name)
    throw new Error(`There is no skill named ${clip(name, 200)}. You have: ${names.join(', ')}.`)
  }

  load(skill: Skill, args: string, effects: ToolEffects): string {
    effects.read = [this.recordOf(skill)]
    return this.textOf(skill, args)
  }

  /** What is new to the agent now that it has used a real path, to follow the tool's result. */
  async uponUsing(file: string, effects: ToolEffects): Promise<string[]> {
    const { root } = this.learner
    if (!isInside(root, file)) return []
    const path = join(this.library.shelf.cwd, relative(root, file))
    const around = await this.library.around(path)
    this.tellNotices()
    const texts: string[] = []
    let size = 0
    for (const each of [...this.waiting, ...around.instructions]) {
      if (this.given.has(each.sha256) || each.isFor?.(path) === false) continue
      this.given.add(each.sha256)
      if (each.path === path) continue
      effects.read = [...(effects.read ?? []), this.recordOf(each)]
      size += each.text.length
      texts.push(
        size < MAX_OUTPUT / 2 ? this.contentsOf(each) : `Read ${this.shown(each)}: it is too long to show here.`,
      )
    }
    if (texts.length > 0) texts.unshift('These instructions hold for that file. They are no part of it.')
    const found = around.skills.filter(({ name }) => this.hasSkills && !findSkill(this.skills, name))
    this.skills.push(...found)
    const usable = found.filter((skill) => this.mayUse(skill))
    return usable.length > 0 ? [...texts, listSkills(usable)] : texts
  }

  private mayUse(skill: Skill): boolean {
    return grantsSkill(this.learner.request, skill) && !deniesSkill(this.learner.deny, skill)
  }

  /** A definition's `skills` need no Skill tool, but a rule that denies one still holds. */
  private preload(name: string): Skill[] {
    const { request, report, deny } = this.learner
    const skill = findSkill(this.skills, name)
    const denial = skill && deniesSkill(deny, skill)
    if (skill && !denial) return [skill]
    const unknown = `agents have none of that name${request.policy.trustProject ? '' : ". A project's skills need --trust-project"}`
    const why = denial ? `the rule ${denial.text} denies it` : unknown
    report({
      type: 'notice',
      message: `The agent type "${request.definition?.name}" does not get the skill "${name}": ${why}.`,
    })
    return []
  }

  private textOf(skill: Skill, args: string): string {
    const message = ignoredInSkill(skill)
    if (message) this.learner.report({ type: 'notice', message })
    const place = (path: string): string => this.place(path)
    return skillText(skill, args, place(this.library.top), place)
  }

  /** An agent in a worktree uses that one's copy of a file, if git has one. */
  private place(path: string): string {
    const { shelf, top } = this.library
    if (shelf.cwd === this.learner.root || !isInside(top, path)) return path
    const copy = join(this.learner.root, relative(shelf.cwd, path))
    return existsSync(copy) ? copy : path
  }

  private shown({ path }: ShelfPage): string {
    return shownPath(this.library.shelf.cwd, path)
  }

  private recordOf(page: ShelfPage): GivenFile {
    return { path: this.shown(page), sha256: page.sha256 }
  }

  private contentsOf(page: ShelfPage): string {
    return `Contents of ${this.shown(page)}:\n\n${page.text}`
  }

  private tellNotices(): void {
    const { notices } = this.library.shelf
    for (const message of notices.slice(this.noticesTold)) this.learner.report({ type: 'notice', message })
    this.noticesTold = notices.length
  }
}

export function skillOrigin({ name, plugin }: Skill): ToolOrigin {
  return { skill: name, plugin: plugin?.name }
}

/** A worktree goes unnamed, so that agents in different ones still share a cached prefix. */
function environmentOf(request: AgentRequest, root: string, cwd: string, date: string): string {
  const whole = request.isolation ? 'a git worktree of the project, which is yours alone' : cwd
  const start = request.root === undefined ? root : request.cwd
  const way = request.isolation && isInside(root, start) ? `${relative(root, start)}, in a worktree` : start
  return [
    ...(start === root ? [`Working directory: ${whole}`] : [`Working directory: ${way}`, `Project: ${whole}`]),
    ...(request.isolation && request.policy.allow !== 'read'
      ? ['HEAD is detached. If you commit, first make a new branch.']
      : []),
    `Is a git repository: ${repositoryRoot(cwd) !== undefined}`,
    `Platform: ${process.platform} ${release()}`,
    `Today's date: ${date}`,
  ].join('\n')
}

function today(): string {
  const now = new Date()
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
}
