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
