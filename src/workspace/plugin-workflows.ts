// Where plugins keep their workflows: in `workflows/`, or where the `workflows` of their manifest says.
import { join, resolve } from 'node:path'
import * as z from 'zod'
import { isInside } from '../common/programs.js'
import { type Plugin, readIfPresent } from '../policy/plugins.js'

const manifestSchema = z.object({ workflows: z.union([z.string(), z.array(z.string())]).optional() })

/** Folders and files. Throws for a manifest that cannot be read, or that points out of its plugin. */
export async function workflowPlaces({ folder }: Plugin): Promise<string[]> {
  const file = join(folder, '.claude-plugin', 'plugin.json')
  const { workflows = 'workflows' } = (await readIfPresent(file, manifestSchema)) ?? {}
  return [workflows].flat().map((path) => {
    if (isInside(folder, resolve(folder, path))) return resolve(folder, path)
    throw new Error(`${file} names workflows outside the plugin.`)
  })
}
