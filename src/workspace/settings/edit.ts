import { applyEdits, modify } from 'jsonc-parser'
import { parseJson } from '../../common/json-file.js'
import { tried } from '../../common/peek.js'
import { replaceLinkedFile } from '../../common/replace-file.js'
import { cordonError } from '../../contract/errors.js'
import { ownSettingsFile } from '../../policy/folders.js'
import { readSettingsText } from '../../policy/inherited.js'
import { firstIssue, settingsSchema } from './schema.js'

/**
 * Changes keys of Cordon's own file, such as `limits.agents`, all or none, and keeps the rest as it was written. What
 * was typed is read as JSON, as text or as a list with commas, whichever the key takes. `undefined` removes the key.
 */
export async function writeSettings(changes: [key: string, typed: string | undefined][]): Promise<void> {
  const file = ownSettingsFile()
  let text = await readSettingsText(file)
  parseJson(text, file, 'invalid-settings', 'Fix or remove the file.')
  for (const [key, typed] of changes) text = withSetting(text, key, typed)
  replaceLinkedFile(file, text.endsWith('\n') ? text : `${text}\n`)
}

function withSetting(before: string, key: string, typed: string | undefined): string {
  const path = key.split('.')
  const problems: string[] = []
  for (const value of typed === undefined ? [undefined] : readings(typed)) {
    const after = edited(before, path, value)
    const { error } = settingsSchema.safeParse(JSON.parse(after))
    // A fault elsewhere in the file must not stand in the way of fixing it one key at a time.
    const issue = error?.issues.find((each) => value !== undefined && concerns(each, path))
    if (!issue) return after
    problems.push(firstIssue({ issues: [issue] }).problem)
  }
  throw cordonError('invalid-settings', `${key} cannot be "${typed}": ${problems[0]}.`)
}

function readings(typed: string): unknown[] {
  const plain = [typed, typed.split(',').map((item) => item.trim())]
  return tried(() => [JSON.parse(typed), ...(/^\s*[[{]/.test(typed) ? [] : plain)]) ?? plain
}

function edited(text: string, path: string[], value: unknown): string {
  try {
    return applyEdits(text, modify(text, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }))
  } catch {
    if (value === undefined) return text
    throw cordonError('invalid-settings', `${path.join('.')} cannot be set: what would hold it is not an object.`)
  }
}

function concerns(issue: { path: PropertyKey[]; keys?: string[] }, path: string[]): boolean {
  const faulty = issue.keys?.map((key) => [...issue.path, key]) ?? [issue.path]
  return faulty.some((each) => each.every((part, at) => at >= path.length || part === path[at]))
}
