import * as z from 'zod'
import { parseJson, positionOf } from '../../common/json-file.js'
import { cordonError } from '../../contract/errors.js'
import { readSettingsText } from '../../policy/inherited.js'
import { firstIssue, type Layer, modelLimitsSchema, settingsSchema, sharedSchema } from './schema.js'
import { isSwitchedOff, unsupportedKeys, variableLayers, weakestLayer } from './variables.js'

/** The parts of Claude Code's settings that Cordon reads. Its own keys go under `cordon`, since both have a `model`. */
const claudeFileSchema = sharedSchema
  .extend({
    env: z.record(z.string(), z.unknown()).optional(),
    cordon: settingsSchema.optional(),
  })
  .loose()

const FIX = 'Fix or remove the file.'

function parseSettings<T>(text: string, path: string, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(parseJson(text, path, 'invalid-settings', FIX))
  if (parsed.success) return parsed.data
  const issue = firstIssue(parsed.error)
  const where = `${path}:${positionOf(text, issue.path)}: ${issue.path.join('.') || 'the settings'}`
  throw cordonError('invalid-settings', `${where}: ${issue.problem}. ${FIX}`)
}

export async function ownFileLayer(path: string): Promise<Layer> {
  return { source: path, settings: parseSettings(await readSettingsText(path), path, settingsSchema) }
}

/** Claude Code passes over a wrong value in these, so here one only warns. */
function modelLimitLayers(fields: Record<string, unknown>, source: string): Layer[] {
  return Object.keys(modelLimitsSchema.shape).map((key) => {
    const { data: settings = {}, error } = modelLimitsSchema.safeParse({ [key]: fields[key] ?? undefined })
    return { source, settings, notices: error && [`${key} in ${source} is ignored: ${firstIssue(error).problem}.`] }
  })
}

/** The layers of Claude Code's settings files, weakest first. */
export async function claudeFileLayers(paths: string[]): Promise<Layer[]> {
  const layers: Layer[] = []
  for (const path of paths) {
    const { env = {}, cordon = {}, ...rest } = parseSettings(await readSettingsText(path), path, claudeFileSchema)
    layers.push(
      weakestLayer(env, path),
      { source: path, settings: sharedSchema.parse(rest), notices: unsupportedKeys(rest, path) },
      ...modelLimitLayers(rest, path),
      { source: path, settings: cordon },
      ...variableLayers(env, path),
    )
    if (rest.enableWorkflows != null && isSwitchedOff(String(rest.enableWorkflows)))
      layers.push({ source: `"enableWorkflows": false in ${path}`, settings: { disableWorkflows: true } })
  }
  return layers
}
