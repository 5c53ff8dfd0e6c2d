// Skills, and the commands that Claude Code counts among them. A skill is text: nothing in it is run, and it grants nothing.
import { basename, dirname, join, relative, sep } from 'node:path'
import { leadsToFolder, namesIn } from '../../common/peek.js'
import { clip, count } from '../../common/text.js'
import { findNamed } from '../../policy/instruction-files.js'
import type { Plugin } from '../../policy/plugins.js'
import { type Bounds, fieldOf, type Shelf, type ShelfPage } from './shelf.js'

/** One use of a tool must hold it. */
const MAX_SKILL = 100_000
const MAX_DESCRIPTION = 1536
const MAX_LISTING = 30_000

/** Fields that would have Claude Code do something. */
const IGNORED = ['allowedtools', 'disallowedtools', 'hooks', 'context', 'agent', 'model', 'effort']
const COMMAND = /(^|\s)!`[^`\n]+`|^```!/m

export interface Skill extends ShelfPage {
  /** Its folder's name, after `plugin:` if it has one. */
  name: string
  /** What else it answers to: the name in its front matter, and a plugin's skill without the plugin. */
  aliases: string[]
  description: string
  /** The real path of the folder with its other files. A command has none. */
  folder?: string
  plugin?: Plugin
}

const wordOf = (page: ShelfPage, name: string): string => {
  const { value = '', text = '' } = fieldOf(page, name) ?? {}
  return (typeof value === 'string' ? value : text).replace(/\s+/g, ' ').trim()
}

/** The skills in a folder of skills' folders, or the one that is the folder itself. */
export async function skillsIn(shelf: Shelf, folder: string, bounds: Bounds, plugin?: Plugin): Promise<Skill[]> {
  const real = leadsToFolder(folder) ? shelf.admit(folder, bounds) : undefined
  if (real === undefined) return []
  const inner = namesIn(real).map((name) => join(folder, name))
  const skills: Skill[] = []
  for (const own of plugin && findNamed(folder, 'SKILL.md') ? [folder] : inner) {
    const file = findNamed(own, 'SKILL.md')
    const home = file && shelf.admit(own, bounds)
    const page = home && (await shelf.open(file, bounds))
    if (page) skills.push(...describe(shelf, page, basename(own), plugin, home))
  }
  return skills
}

export async function commandsIn(shelf: Shelf, folder: string, bounds: Bounds, plugin?: Plugin): Promise<Skill[]> {
  const skills: Skill[] = []
  for (const file of leadsToFolder(folder) ? shelf.markdownIn(folder, bounds) : []) {
    const page = await shelf.open(file, bounds)
    if (page) skills.push(...describe(shelf, page, relative(folder, file).slice(0, -3).split(sep).join(':'), plugin))
  }
  return skills
}

function describe(shelf: Shelf, page: ShelfPage, own: string, plugin?: Plugin, folder?: string): Skill[] {
  // Its author wants only a person to start it.
  if (/^(true|yes|on|1)$/i.test(wordOf(page, 'disablemodelinvocation'))) return []
  if (page.text.length > MAX_SKILL)
    return shelf.passOver(page.path, `it has over ${count(MAX_SKILL, 'character')}`) ?? []
  const names = [own, wordOf(page, 'name')].filter(Boolean)
  const [name = '', ...aliases] = plugin ? [...names.map((each) => `${plugin.name}:${each}`), ...names] : names
  const summary = wordOf(page, 'description') || (page.text.split('\n')[0] as string).replace(/^#+ */, '')
  const description = clip([summary, wordOf(page, 'whentouse')].filter(Boolean).join(' - '), MAX_DESCRIPTION)
  return [{ ...page, name, aliases, description, folder, plugin }]
}

export function findSkill(skills: readonly Skill[], given: string): Skill | undefined {
  const wanted = given.trim().replace(/^\//, '').toLowerCase()
  return (
    skills.find(({ name }) => name.toLowerCase() === wanted) ??
    skills.find(({ aliases }) => aliases.some((alias) => alias.toLowerCase() === wanted))
  )
}

/** Past the limit, skills are listed by name alone. */
export function listSkills(skills: readonly Skill[]): string {
  let size = 0
  const lines = skills.map(({ name, description }) => {
    size += name.length + description.length
    return size > MAX_LISTING ? `- ${name}` : `- ${name}: ${description}`
  })
  return [
    'When the task names one of these skills, or fits its description, load it first with the Skill tool:',
    ...lines,
  ].join('\n')
}

/** A skill as its agent gets it. `place` gives the path at which that agent reaches a file. */
export function skillText(skill: Skill, args: string, project: string, place: (path: string) => string): string {
  const folder = place(skill.folder ?? dirname(skill.path))
  const words = args.match(/"[^"]*"|'[^']*'|\S+/g)?.map((word) => word.replace(/^(["'])(.*)\1$/s, '$2')) ?? []
  const paths: Record<string, string | undefined> = {
    SKILL_DIR: folder,
    PROJECT_DIR: project,
    PLUGIN_ROOT: skill.plugin && place(skill.plugin.folder),
  }
  let hasArgs = args === ''
  const filled = skill.text.replace(
    /\$\{CLAUDE_(\w+)\}|\$ARGUMENTS\[(\d+)\]|\$(\d+)(?!\w)|\$ARGUMENTS/g,
    (whole, variable?: string, indexed?: string, short?: string) => {
      if (variable) return paths[variable] ?? whole
      const value = (indexed ?? short) ? words[Number(indexed ?? short)] : args
      hasArgs ||= value !== undefined
      return value ?? whole
    },
  )
  return [
    `The skill ${skill.name}${skill.folder ? `, whose other files are in ${folder}` : ''}:`,
    filled,
    !hasArgs && `ARGUMENTS: ${args}`,
    COMMAND.test(skill.text) && 'The commands after a ! above have not been run. Run them yourself, if you may.',
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** What a skill asks for in vain, for the operator. */
export function ignoredInSkill(skill: Skill): string | undefined {
  const parts = [
    ...IGNORED.flatMap((name) => fieldOf(skill, name)?.key ?? []),
    ...(COMMAND.test(skill.text) ? ['commands after !'] : []),
  ]
  return parts.length > 0 ? `The skill "${skill.name}" is only text here. Ignored: ${parts.join(', ')}.` : undefined
}
