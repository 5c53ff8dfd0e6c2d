import * as z from 'zod'
import { CordonError } from '../../contract/errors.js'
import { parseJson, positionOf } from '../../contract/json-file.js'
import { readSettingsText } from '../../policy/inherited.js'
import { firstIssue, type Layer, settingsSchema, sharedSchema } from './schema.js'
import { variableLayers } from './variables.js'

/** The parts of Claude Code's settings that Cordon reads. Its own keys go under `cordon`, since both have a `model`. */
const claudeFileSchema = sharedSchema.extend({
  env: z.record(z.string(), z.unknown()).optional(),
  cordon: settingsSchema.optional(),
})

const MEND = 'Mend or remove the file.'

function parseSettings<T>(text: string, path: string, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(parseJson(text, path, 'invalid-settings', MEND))
  if (parsed.success) return parsed.data
  const issue = firstIssue(parsed.error)
  const where = `${path}:${positionOf(text, issue.path)}: ${issue.path.join('.') || 'the settings'}`
  throw new CordonError('invalid-settings', `${where}: ${issue.problem}. ${MEND}`)
}

export async function ownFileLayer(path: string): Promise<Layer> {
  return { source: path, settings: parseSettings(await readSettingsText(path), path, settingsSchema) }
}

/** The layers of Claude Code's settings files, weakest first. */
export async function claudeFileLayers(paths: string[]): Promise<Layer[]> {
  const layers: Layer[] = []
  for (const path of paths) {
    const { env = {}, cordon = {}, ...shared } = parseSettings(await readSettingsText(path), path, claudeFileSchema)
    layers.push({ source: path, settings: shared }, { source: path, settings: cordon }, ...variableLayers(env, path))
  }
  return layers
}
