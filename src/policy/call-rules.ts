// The rules that hold for one call, for whatever acts on its behalf: its tools, and the making of its worktree.

import { resolve } from 'node:path'
import { leadsToFolder } from '../common/peek.js'
import { printableLine } from '../common/text.js'
import type { AgentRequest } from '../contract/backend.js'
import type { AgentFinished } from '../contract/events.js'
import { addedFolders, realPath, seenFrom } from './folders.js'
import { partsDenied } from './grants.js'
import { type PathGuard, type PathRules, pathGuard } from './path-guard.js'
import { parseAllowedPath } from './path-patterns.js'
import { parseRule, type Rule } from './rules.js'

type Call = Pick<AgentRequest, 'policy' | 'definition' | 'protectedFolders'>

/** The policy's denials, those of Claude Code's settings, and the definition's. */
export function denialsFor({ policy, definition }: Call, inherited: readonly Rule[]): Rule[] {
  return [...(policy.deny ?? []).map((text) => parseRule(text)), ...inherited, ...partsDenied(definition)]
}

/** `original` is the real path of the run's own folder, and `root` that of the agent's. */
export function pathRulesFor(
  { policy, protectedFolders }: Call,
  deny: readonly Rule[],
  original: string,
  root = original,
): PathRules {
  const allowed = policy.paths?.map((text) => parseAllowedPath(text, original))
  return { protectedFolders, deny, original, allowed, added: addedFolders(policy, root, original) }
}

/** Judges the paths of the project itself, whose run works in `cwd`. */
export function projectGuard(call: Call, inherited: readonly Rule[], cwd: string): PathGuard {
  return pathGuard(cwd, pathRulesFor(call, denialsFor(call, inherited), realPath(cwd)))
}

// The folder that a call names with `cwd`. The script chooses it, so it must be one that the agent could read anyway,
// judged by where its links lead. It moves only where paths and commands start, never what they may reach.

interface StartFolder {
  /** As the script gave it. */
  given: string
  /** The run's folder. */
  project: string
  /** What stands for that: itself, or its place in the call's worktree. */
  root: string
  /** False where the agent runs on another machine, or not at all. */
  mustExist: boolean
}

/** The real path of the folder, or why no agent can start there. */
export function startFolder(
  call: Pick<AgentRequest, 'policy' | 'definition' | 'protectedFolders'>,
  inherited: readonly Rule[],
  { given, project, root, mustExist }: StartFolder,
): string | NonNullable<AgentFinished['failure']> {
  const [original, top] = [realPath(project), realPath(root)]
  const named = resolve(original, given)
  // A link from outside may lead into the project, for which a worktree stands.
  const path = [named, realPath(named)].map((each) => seenFrom(top, original, each)).find((each) => each !== named)
  const guard = pathGuard(top, pathRulesFor(call, denialsFor(call, inherited), original, top))
  const verdict = guard(top === original ? named : (path ?? named), 'read')
  const lead = `agent() cannot start in "${printableLine(given, 300)}"`
  if (!verdict.allowed) return { cause: 'blocked', message: `${lead}: ${verdict.reason}.`, flag: verdict.flag }
  if (!mustExist || leadsToFolder(verdict.path)) return verdict.path
  const where = top === original ? '' : ' A worktree has only what is committed.'
  return { cause: 'failed', message: `${lead}: there is no such folder.${where}` }
}
