// All the instructions and skills that a run's agents can be given, gathered once. The project's are here only when the
// operator trusts it: its author chooses their words, and an agent does as they say.
import { dirname, join, relative, sep } from 'node:path'
import picomatch from 'picomatch'
import { homeFolder } from '../../common/locations.js'
import { leadsToFolder } from '../../common/peek.js'
import { isInside } from '../../common/programs.js'
import { repositoryRoot } from '../../common/repository.js'
import { messageOf } from '../../common/text.js'
import { projectRoot, realPath } from '../../policy/folders.js'
import type { Inherited } from '../../policy/inherited.js'
import { findNamed, PROJECT_PLACES, placesIn } from '../../policy/instruction-files.js'
import { pathGuard } from '../../policy/path-guard.js'
import { installedPlugins, type Plugin, projectPlugins, skillFolders } from '../../policy/plugins.js'
import type { Rule } from '../../policy/rules.js'
import { isDependency, isDependencyIfIgnored } from '../../worktree/dependencies.js'
import { type Instruction, type Origin, readInstructions } from './instructions.js'
import { Shelf } from './shelf.js'
import { commandsIn, type Skill, skillsIn } from './skills.js'

/** Of the instructions that every agent starts with. */
const MAX_CHARACTERS = 400_000

interface Holdings {
  instructions: Instruction[]
  skills: Skill[]
}

export interface LibrarySettings {
  /** The real path of the agents' folder. For one in a worktree, the project's own. */
  cwd: string
  trustsProject: boolean
  deny: readonly Rule[]
  operator: Inherited['operator']
}

export class Library {
  readonly shelf: Shelf
  /** The project's root. */
  readonly top: string
  /** What agents have from the start, and the rules that wait for a path. */
  readonly opening: Promise<Holdings & { gitStatus?: string }>
  private readonly folders = new Map<string, Promise<Holdings>>()
  private readonly isExcluded: (path: string) => boolean
  private installed: Promise<string[]> | undefined

  constructor(private readonly settings: LibrarySettings) {
    this.shelf = new Shelf(settings.cwd, settings.deny)
    const root = projectRoot(settings.cwd)
    // A repository of dotfiles would make all of the home folder the project's to import.
    this.top = isInside(root, realPath(homeFolder())) ? settings.cwd : root
    const excludes = settings.operator?.excludes.filter(Boolean) ?? []
    this.isExcluded = picomatch(excludes, { dot: true })
    this.opening = Promise.all([this.gather(), this.status()]).then(([held, gitStatus]) => ({ ...held, gitStatus }))
  }

  /** What the folders between the agents' and a real path add. */
  async around(path: string): Promise<Holdings> {
    const { cwd, trustsProject } = this.settings
    const folders = trustsProject && isInside(cwd, path) ? wayDown(cwd, dirname(path)).slice(1) : []
    // A dependency's author is not the one whom the operator trusts.
    const end = (await Promise.all(folders.map((folder) => this.isInstalled(folder)))).indexOf(true)
    const own = end < 0 ? folders : folders.slice(0, end)
    return pooled(await Promise.all(own.map((folder) => this.inProject(folder))))
  }

  /** The folders that a worktree is lent. Git is asked only about a name that may also be the user's own work. */
  private async isInstalled(folder: string): Promise<boolean> {
    const path = relative(this.top, folder).split(sep).join('/')
    if (/(^|\/)(site-packages|\.git)$/.test(path) || isDependency(this.top, path)) return true
    if (!isDependencyIfIgnored(path)) return false
    this.installed ??= Promise.all([import('../../git/borrowed-repository.js'), import('../../worktree/untracked.js')])
      .then(async ([{ findProject }, { findDependencies }]) => findDependencies(await findProject(this.top)))
      .catch(() => [])
    return (await this.installed).includes(path)
  }

  private async gather(): Promise<Holdings> {
    const { cwd, trustsProject, operator } = this.settings
    const own = operator ? [operator.managed, operator.personal] : []
    const project = trustsProject ? wayDown(this.top, cwd) : []
    const [operators, projects] = await Promise.all([
      Promise.all(own.map((folder) => this.ofOperator(folder, folder === operator?.managed))),
      Promise.all(project.map((folder) => this.inProject(folder))),
    ])
    // Of skills with one name the operator's wins, as in Claude Code, and then the nearest.
    const { skills } = pooled([
      ...operators,
      ...projects.toReversed(),
      { instructions: [], skills: await this.ofPlugins() },
    ])
    let size = 0
    const instructions = pooled([...operators, ...projects]).instructions.filter(({ path, text, isFor }) => {
      if (!isFor && size + text.length > MAX_CHARACTERS)
        return this.shelf.passOver(path, 'their instructions would pass 400,000 characters')
      size += isFor ? 0 : text.length
      return true
    })
    return { instructions, skills }
  }

  private async ofOperator(folder: string, isManaged: boolean): Promise<Holdings> {
    const inner = isManaged ? join(folder, '.claude') : folder
    const found = (at: string, name: string): string[] => [findNamed(at, name) ?? []].flat()
    const places = {
      shared: found(folder, 'CLAUDE.md'),
      rules: found(inner, 'rules'),
      local: [],
      skills: found(inner, 'skills'),
      commands: found(inner, 'commands'),
    }
    // The operator may import a file of the project's, and what that one imports is then the project's choice.
    const isProjects = (path: string): boolean =>
      isInside(this.top, path) && !isInside(this.top, realPath(homeFolder())) && !isInside(realPath(folder), path)
    const boundsOf: Origin['boundsOf'] = ({ path }) => (isProjects(path) ? this.top : undefined)
    return this.read(places, { bounds: undefined, boundsOf, base: this.settings.cwd }, !isManaged)
  }

  private inProject(folder: string): Promise<Holdings> {
    const known = this.folders.get(folder)
    if (known) return known
    const places = Object.entries(PROJECT_PLACES).map(([kind, names]) => [
      kind,
      placesIn(folder, names, this.settings.operator?.personal),
    ])
    const held = this.read(
      Object.fromEntries(places),
      { bounds: this.top, boundsOf: () => this.top, base: folder },
      true,
    )
    this.folders.set(folder, held)
    return held
  }

  private async read(places: typeof PROJECT_PLACES, origin: Origin, canExclude: boolean): Promise<Holdings> {
    const { shelf } = this
    const rules = places.rules.flatMap((folder) => shelf.markdownIn(folder, origin.bounds))
    const held: Holdings = { instructions: [], skills: [] }
    for (const file of [...places.shared, ...rules, ...places.local])
      if (!canExclude || !this.isExcluded(file))
        held.instructions.push(...(await readInstructions(shelf, file, origin, rules.includes(file))))
    for (const folder of places.skills) held.skills.push(...(await skillsIn(shelf, folder, origin.bounds)))
    for (const folder of places.commands) held.skills.push(...(await commandsIn(shelf, folder, origin.bounds)))
    return held
  }

  private async ofPlugins(): Promise<Skill[]> {
    const { shelf, settings } = this
    const { cwd, trustsProject, operator } = settings
    const unread = (error: unknown): never[] => {
      shelf.notices.push(`Plugins' skills were passed over: ${messageOf(error)}`)
      return []
    }
    const plugins: Plugin[] = [
      ...(trustsProject ? await projectPlugins(cwd).catch(unread) : []),
      ...(operator ? await installedPlugins(cwd, operator.personal).catch(unread) : []),
    ]
    const skills: Skill[] = []
    for (const found of plugins.filter(({ isOff, folder }) => !isOff && leadsToFolder(folder))) {
      const plugin = { ...found, folder: realPath(found.folder) }
      for (const folder of await skillFolders(plugin).catch(unread))
        skills.push(...(await skillsIn(shelf, folder, plugin.folder, plugin)))
      skills.push(...(await commandsIn(shelf, join(plugin.folder, 'commands'), plugin.folder, plugin)))
    }
    return skills
  }

  private async status(): Promise<string | undefined> {
    const { cwd, trustsProject, deny } = this.settings
    if (!trustsProject || repositoryRoot(cwd) !== this.top) return undefined
    const { denial } = pathGuard(cwd, { deny })
    const { gitStatus } = await import('./git-status.js')
    return gitStatus(this.top, (path) => denial(path, 'read') !== undefined).catch((error: unknown) => {
      this.shelf.notices.push(`Agents are not given git's status: ${messageOf(error)}`)
      return undefined
    })
  }
}

/** Each folder from `top` down to `folder`. */
function wayDown(top: string, folder: string): string[] {
  const steps = isInside(top, folder) ? relative(top, folder).split(sep).filter(Boolean) : []
  return [top, ...steps.map((_, at) => join(top, ...steps.slice(0, at + 1)))]
}

/** The first of each text and of each skill's name. AGENTS.md is often a copy of CLAUDE.md, or a link to it. */
function pooled(all: Holdings[]): Holdings {
  const firsts = <Item>(items: Item[], keyOf: (item: Item) => unknown): Item[] => {
    const seen = new Set<unknown>()
    return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)))
  }
  return {
    instructions: firsts(
      all.flatMap(({ instructions }) => instructions),
      (each) => (each.isFor ? each : each.sha256),
    ),
    skills: firsts(
      all.flatMap(({ skills }) => skills),
      ({ name }) => name.toLowerCase(),
    ),
  }
}
