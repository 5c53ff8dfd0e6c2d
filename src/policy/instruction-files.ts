// Guards against a project's instructions reaching agents without the operator knowing. The approval screen and the
// loader read this one list, so what is shown is what is given.

import { dirname, join, relative } from 'node:path'
import { namesIn } from '../common/peek.js'
import { personalFolder, projectFolders, projectRoot, realPath } from './folders.js'

/** In each folder, in the order in which they are read. */
export const PROJECT_PLACES = {
  shared: ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'],
  rules: ['.claude/rules'],
  local: ['CLAUDE.local.md'],
  skills: ['.claude/skills'],
  commands: ['.claude/commands'],
}

/** The path of `name` below a folder, in whatever letter case it was saved. */
export function findNamed(folder: string, name: string): string | undefined {
  return name.split('/').reduce<string | undefined>((at, part) => {
    const names = at === undefined ? [] : namesIn(at)
    const found = names.includes(part) ? part : names.find((each) => each.toLowerCase() === part.toLowerCase())
    return found && join(at as string, found)
  }, folder)
}

/** Those of these places that a folder of the project has. The user's own `.claude` is never a project's. */
export function placesIn(folder: string, names: string[], personal = personalFolder()): string[] {
  const isPersonal = realPath(join(folder, '.claude')) === realPath(personal)
  return names.flatMap((name) => (isPersonal && name.startsWith('.claude/') ? [] : (findNamed(folder, name) ?? [])))
}

/** What `trustProject` would give agents that start in `cwd`, from the project's root. */
export function projectInstructions(cwd: string): string[] {
  const root = projectRoot(cwd)
  return [...new Set([root, ...projectFolders(cwd).map(dirname).reverse()])]
    .flatMap((folder) => placesIn(folder, Object.values(PROJECT_PLACES).flat()))
    .map((path) => relative(root, path))
}
