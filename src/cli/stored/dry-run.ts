import { factsOf } from '../../backends/catalog.js'
import { HostLink } from '../../backends/host/index.js'
import { CordonError } from '../../contract/errors.js'
import type { ScriptSource } from '../../contract/script.js'
import { withStopSignal } from '../../operator/exit.js'
import { ensureRuntime } from '../../operator/first-use.js'
import { hasScreen, print, printJson, warn } from '../../operator/output.js'
import type { DriveFlags } from '../../operator/run-flags.js'
import { childFinder, loadRunOptions, type RunSetup } from '../../operator/run-setup.js'
import type { RunOptions } from '../../run/options.js'
import { previewResume, previewRun } from '../../run/preview.js'
import { reuseRule } from '../../run/settings.js'
import { renderPreview } from '../../views/text/preview.js'

/** Where somebody can answer, agents are offered more tools, and that is one of their inputs. */
export function askingAsTheRunWould({ background, events }: DriveFlags): Pick<RunOptions, 'onPermission'> {
  return background || events || hasScreen() ? { onPermission: () => false } : {}
}

/** Prints what a run or a resume would reuse, and what it would pay for. */
export async function showDryRun(
  { source, filename }: ScriptSource,
  setup: RunSetup,
  flags: DriveFlags,
  rehearsal?: boolean,
): Promise<void> {
  for (const notice of setup.notices) warn(notice)
  const { cwd, resume } = setup.options
  // Only `inputs` must know the back end's models, so a resume under another rule needs no key.
  const needsBackend = resume === undefined || reuseRule(setup.options, setup.earlier) === 'inputs'
  // A dry run starts no try, so the host back end needs nobody at the other end.
  const host = new HostLink(() => {}, warn)
  // Where it can be had, it tells whether `inputs` would be cheaper.
  const isWanted = needsBackend || factsOf(setup.backend.name).describesCalls
  const loaded = await (isWanted ? loadRunOptions(setup, filename, host) : undefined)?.catch((error) => {
    if (needsBackend || !(error instanceof CordonError)) throw error
  })
  const preview = await withStopSignal(async (signal) => {
    await ensureRuntime(cwd, signal)
    const findWorkflow = childFinder(setup, filename)
    const asking = askingAsTheRunWould({ ...flags, events: host.isInUse })
    const options = { ...setup.options, ...loaded, ...asking, filename, findWorkflow, signal }
    return resume === undefined
      ? previewRun(source, options as RunOptions)
      : previewResume(source, { ...options, resume, rehearsal })
  }).finally(() => loaded?.backend.traits?.close?.())
  for (const warning of preview.warnings) warn(warning)
  if (flags.json) printJson(preview)
  else print(renderPreview(preview, 'whole').join('\n'))
}
