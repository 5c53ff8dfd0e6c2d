// The rules that hold for one call, for whatever acts on its behalf: its tools, and the making of its worktree.
import type { AgentRequest } from '../contract/backend.js'
import { addedFolders } from './dirs.js'
import { realPath } from './folders.js'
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
