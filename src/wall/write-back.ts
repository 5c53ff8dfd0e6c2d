import { relative } from 'node:path'
import { findChanges, type Layer } from './changes.js'
import type { Block } from './contract.js'
import { holds } from './files.js'
import type { Layout } from './layout.js'
import type { WallRules } from './rules.js'
import { Staging } from './staging.js'
import { applyWork, planWork } from './work-files.js'

export async function writeBack(layers: Layer[], layout: Layout, rules: WallRules, since: number) {
  const all = (await Promise.all(layers.map((layer) => findChanges(layer, rules.hides)))).flat()
  const changes = all.filter(({ path }) => !holds(layout.repository?.commonDir ?? '\0', path))
  const plan = await planWork(changes, { cwd: layout.cwd, rules, since })
  const staging = new Staging(layout.cwd)
  const { wrote, faults } = await applyWork(plan, staging).finally(() => staging.close())
  const blocks = plan.refused.map(
    ([path, refusal]): Block => ({ kind: 'write', what: relative(layout.cwd, path), ...refusal }),
  )
  return { wrote: wrote.map((path) => relative(layout.cwd, path)), notes: faults, blocks }
}
