// One command, from the mounting of its view to the landing of its changes.

import { close, lstatSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import { entriesOf, holds, lstatOf, removeTree } from '../common/files.js'
import type { Repository } from '../git/repository.js'
import { findChanges, type OverlayLayer } from './changes.js'
import { distinct, explain, explainMissing } from './explain.js'
import { changedPaths, copyIndex, plainGit, readIndex } from './git/index-file.js'
import { forgetStart, noteStart, type Start } from './git/landing.js'
import { launch } from './launch.js'
import type { Layout } from './layout.js'
import { type DiskGauge, endedBy, inUnits, measure } from './limits.js'
import { openNetwork } from './network.js'
import { makeTemporary } from './temporary.js'
import type { Command, CommandResult, WallLimits, WallOptions } from './types.js'
import type { View } from './view.js'
import type { WrittenBack } from './write-back.js'
import { writeBackEverywhere } from './write-back.js'

export interface Site {
  options: WallOptions
  layout: Layout
  limits: WallLimits
  view: View
  disk: DiskGauge
  scratch: DiskGauge
  bubblewrap: string
}

/** With no host allowed, the proxy can only name what was refused. That is worth its start for these alone. */
const WANTS_NETWORK =
  /\b(https?:\/\/|curl|wget|npx|uvx)|\b(npm|pnpm|yarn|pip3?|uv|go|cargo|git) +(pip +)?(install|i|ci|add|sync|get|fetch|pull|push|clone)\b/
const SIGXFSZ = 128 + 25

/** Files take their times from a clock that ticks. Once it has passed `since`, every later change has a later time. */
async function outwait(since: number, probe: string): Promise<void> {
  for (let tries = 0; tries < 50; tries++) {
    rmSync(probe, { force: true })
    writeFileSync(probe, '')
    if (lstatSync(probe).ctimeMs > since) return
    await setTimeout(1)
  }
}

/** `git diff` rewrites the index with the same entries. Left in a lasting view, that would hide the user's later commits. */
async function dropIdleIndex({ layout: { repository } }: Site, start: Start, index: string): Promise<void> {
  if (!repository || start.index === undefined || !lstatOf(index)?.isFile()) return
  const spare = makeTemporary()
  try {
    const { git } = await plainGit(repository, spare)
    copyIndex(`/dev/fd/${start.index}`, join(spare, 'index'))
    const [before, after] = await Promise.all([readIndex(git, join(spare, 'index')), readIndex(git, index)])
    if (changedPaths(before, after).length === 0) rmSync(index)
  } catch {
    // The command has ruined its own index, which is its own affair.
  } finally {
    await removeTree(spare)
  }
}

/** `repeatable` says that nothing landed, and that running the command again would repeat no effect. */
export async function attempt(site: Site, command: Command): Promise<CommandResult & { repeatable?: boolean }> {
  const { options, layout, limits, view } = site
  const { repository } = layout
  const writesBack = options.writes === 'project'
  const since = Date.now() + 1
  const held: number[] = []
  const layers: OverlayLayer[] = []
  const inLayer = (path: string, side: 'upper' | 'merged'): string => {
    const layer = layers.find(({ root }) => holds(root, path))
    return layer ? join(layer[side], relative(layer.root, path)) : ''
  }
  const starts = new Map<Repository, Start>()
  let gone: Promise<void> | undefined
  let hasWritten = true
  let hadOwnIndex = false
  let startedAt = since

  // A full scratch folder may shrink and not grow. Should it creep far past its limit, it is closed to writing.
  await site.scratch.exceeds(limits.scratchBytes)
  const scratchRoom = Math.max(limits.scratchBytes, site.scratch.bytes)
  const diskLimit = `${inUnits(limits.diskBytes)} of disk space`
  async function checkDisk(): Promise<string | undefined> {
    if (await site.disk.exceeds(limits.diskBytes)) return diskLimit
    return (await site.scratch.exceeds(scratchRoom))
      ? `${inUnits(limits.scratchBytes)} in the shared scratch folder`
      : undefined
  }

  async function onReady(top: string): Promise<void> {
    for (const root of layout.layers) {
      if (writesBack) held.push(openSync(top + root, 'r'))
      layers.push({ root, upper: view.upper(root), merged: `/proc/self/fd/${held.at(-1)}` })
    }
    for (const one of view.repositories) starts.set(one, noteStart(one))
    hadOwnIndex = repository !== undefined && lstatOf(inLayer(join(repository.gitDir, 'index'), 'upper')) !== undefined
    if (!writesBack) return
    await outwait(startedAt, `${view.pipe}.clock`)
  }

  async function land(): Promise<WrittenBack> {
    const objects = repository && join(repository.commonDir, 'objects')
    const isHidden = (path: string): boolean => view.lacks(path) || (objects !== undefined && holds(objects, path))
    const changes = (await Promise.all(layers.map((layer) => findChanges(layer, isHidden)))).flat()
    if (changes.length === 0) return { wrote: [], notes: [], blocks: [] }
    // A file with holes, or with many names, takes more room in the project than it did in the view.
    if (changes.reduce((sum, { stats }) => sum + (stats?.size ?? 0), 0) > limits.diskBytes)
      return {
        wrote: [],
        blocks: [],
        failed: true,
        notes: [`Nothing that the command changed was kept: it is past the limit of ${diskLimit}.`],
      }
    const alternates = objects && join(objects, 'info/alternates')
    const isRepositoryGone =
      !!alternates && view.seen(alternates) !== undefined && !lstatOf(inLayer(alternates, 'merged'))
    const job = {
      layout,
      rules: view.rules,
      changes,
      since,
      starts,
      isRepositoryGone,
      seen: view.seen,
      keep: options.keep,
      line: command.line,
    }
    return writeBackEverywhere(job, command.signal)
  }

  const network =
    options.hosts.isOpen || WANTS_NETWORK.test(command.line) ? await openNetwork(options.hosts) : undefined
  try {
    const { mounts, env } = await view.prepare(
      command.line,
      network ? [network.helper.node] : [],
      scratchRoom > limits.scratchBytes + limits.diskBytes,
    )
    startedAt = Date.now() + 1
    const spec = {
      mounts,
      env: { ...env, ...network?.env },
      pipe: view.pipe,
      limits,
      helper: network?.helper,
      onReady,
      checkDisk,
    }
    const ending = await launch({ ...spec, bubblewrap: site.bubblewrap }, command)
    network?.close()
    gone = ending.gone
    hasWritten = layers.some(
      ({ upper }) => ((lstatOf(upper)?.mode ?? 0) & 0o500) !== 0o500 || entriesOf(upper).length > 0,
    )
    if (hasWritten) await gone
    const passed = ending.limit
      ? undefined
      : ((await checkDisk()) ?? (ending.exitCode === SIGXFSZ ? diskLimit : undefined))
    const limit = ending.limit ?? (passed && endedBy(passed))
    const notes = limit ? [limit, ...(writesBack ? ['Its changes to the project were not kept.'] : [])] : []
    const outcome = writesBack && hasWritten && !limit ? await land() : undefined
    const start = repository && starts.get(repository)
    if (!writesBack && hasWritten && repository && start && !hadOwnIndex)
      await dropIdleIndex(site, start, inLayer(join(repository.gitDir, 'index'), 'upper'))
    if (limit === endedBy(diskLimit)) {
      await gone
      await view.empty()
      site.disk.reset()
      notes.push(
        `To make room, ${writesBack ? '' : 'all changes to the project were undone, and '}$HOME and $TMPDIR were emptied.`,
      )
    }
    const stopped = distinct([...(outcome?.blocks ?? []), ...(network?.blocks.values() ?? [])])
    const hidden = explainMissing(ending.output, options, layout.home)
    const hosts = [...(network?.reached ?? [])]
    const isUntouched = async (folder: string): Promise<boolean> => (await measure(folder)).changedAt <= startedAt
    return {
      output: ending.output,
      exitCode: limit ? null : outcome?.failed ? ending.exitCode || 1 : ending.exitCode,
      notes: [
        ...notes,
        ...(outcome?.notes ?? []),
        ...stopped.notes,
        ...(ending.exitCode === 0 ? [] : (network?.notes() ?? [])),
        ...explain(ending.output, ending.exitCode),
        ...hidden.notes,
      ],
      blocks: stopped.blocks,
      missed: hidden.missed,
      wrote: outcome?.wrote ?? [],
      hosts,
      ...(network?.lookupFailed() && { lookupFailed: true }),
      repeatable:
        outcome?.overtaken &&
        hosts.length === 0 &&
        (await isUntouched(options.scratch)) &&
        (await isUntouched(view.privateFolders)),
    }
  } finally {
    network?.close()
    for (const start of starts.values()) forgetStart(start)
    // The last to let go of an overlay waits while the kernel forgets each file that was looked at.
    const unmounted = Promise.all([gone, ...held.map((fd) => promisify(close)(fd))])
    const uppers = writesBack && hasWritten ? layout.layers.map(view.upper) : []
    view.freeAfter(unmounted.then(() => Promise.all(uppers.map(removeTree))))
  }
}
