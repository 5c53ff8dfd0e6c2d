import { readFile } from 'node:fs/promises'
import { packagePath } from '../common/locations.js'

/** The guide to writing a workflow script, in Markdown. Give it to a model that is to write one. */
export function loadAuthoringGuide(): Promise<string> {
  return readFile(packagePath('docs', 'guide.md'), 'utf8')
}

/** How large a workflow its author should aim for. It is advice, and limits nothing. */
export type SizeGuideline = 'small' | 'medium' | 'large' | 'unrestricted'

/** A script should use fewer agents than this. */
export const GUIDELINE_AGENTS = { small: 5, medium: 10, large: 50, unrestricted: undefined } as const

/** The guideline as a sentence or two, for a model that is to write a script. Default `medium`. */
export function sizeGuidelineText(guideline: SizeGuideline = 'medium'): string {
  const agents = GUIDELINE_AGENTS[guideline]
  return agents === undefined
    ? 'There is no size guideline: use as many agents as the task needs.'
    : `The size guideline is "${guideline}": aim for fewer than ${agents} agents in the whole run. Go past that only if the task itself asks for more.`
}

/** The word alone: not part of a longer word, a path, a file name, a flag or a quotation of it. */
const WORD = /(?<![\p{L}\p{N}_/\\.@#$`'"“‘-])ultracode(?![\p{L}\p{N}_/\\`'"”’-]|\.[\p{L}\p{N}])/iu

/**
 * Whether a person asked for a workflow with the word `ultracode`, in any letter case.
 * Only `typed` text can: words that were pasted, piped or forwarded are somebody else's, and must not start spending.
 */
export function asksForWorkflow(text: string, origin: 'typed' | 'pasted' | 'piped' | 'forwarded'): boolean {
  return origin === 'typed' && WORD.test(text)
}

/** The task in a line that asks for a workflow: the line without that word. */
export function withoutUltracode(line: string): string {
  return line.replace(new RegExp(`${WORD.source}[:,]? *`, WORD.flags), '').trim()
}
