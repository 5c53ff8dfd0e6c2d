import { readFile } from 'node:fs/promises'
import { packagePath } from '../common/locations.js'

/** The guide to writing a workflow script, in Markdown. Give it to a model that is to write one. */
export function loadAuthoringGuide(): Promise<string> {
  return readFile(packagePath('docs', 'guide.md'), 'utf8')
}
