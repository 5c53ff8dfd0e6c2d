import { closeSync, openSync, rmSync } from 'node:fs'
import { pathGuard } from '../policy/path-guard.js'
import { findBubblewrap } from './bubblewrap.js'
import type { Layer } from './changes.js'
import type { Command, CommandResult, Wall, WallOptions } from './contract.js'
import { launch } from './launch.js'
import { findLayout, type Layout } from './layout.js'
import { LIMITS } from './limits.js'
import { makeTemporary } from './temporary.js'
import { View } from './view.js'
import { writeBack } from './write-back.js'

export function openWall(options: WallOptions): Wall {
  let state: { layout: Layout; view: View } | undefined
  let last: Promise<unknown> = Promise.resolve()
  const closing = new AbortController()
  async function run(command: Command): Promise<CommandResult> {
    const bubblewrap = await findBubblewrap(options.cwd, options.env)
    const layout = state?.layout ?? findLayout(options)
    state ??= { layout, view: new View(options, layout) }
    const { view } = state
    const since = Date.now() + 1
    const fds: number[] = []
    const layers: Layer[] = []
    const onReady = async (top: string): Promise<void> => {
      for (const root of layout.layers) {
        fds.push(openSync(top + root, 'r'))
        layers.push({ root, upper: view.upper(root), merged: `/proc/self/fd/${fds.at(-1)}` })
      }
    }
    try {
      const prepared = await view.prepare(command.line, [], false)
      const limits = { ...LIMITS, ...options.limits }
      const { limit, ...ending } = await launch(
        { ...prepared, bubblewrap, pipe: view.pipe, limits, onReady, checkDisk: async () => undefined },
        command,
      )
      const result = { ...ending, notes: limit ? [limit] : [], blocks: [], wrote: [], hosts: [] }
      return options.writes === 'project' && !limit
        ? { ...result, ...(await writeBack(layers, layout, view.rules, since)) }
        : result
    } finally {
      for (const fd of fds) closeSync(fd)
      if (options.writes === 'project') await view.discard('project')
    }
  }
  return {
    run(command) {
      const next = last.then(() => run({ ...command, signal: AbortSignal.any([command.signal, closing.signal]) }))
      last = next.catch(() => {})
      return next
    },
    async close() {
      closing.abort()
      await last
      await state?.view.remove()
    },
  }
}

export async function requireWall({ cwd, env, writes }: Pick<WallOptions, 'cwd' | 'env' | 'writes'>): Promise<void> {
  const scratch = makeTemporary()
  const hosts = { isOpen: false, loopback: [], refusal: () => undefined, resolve: async () => ({ reason: '' }) }
  const wall = openWall({
    cwd,
    env,
    writes,
    paths: pathGuard(cwd),
    pathsKey: '',
    hosts,
    scratch,
    keep: scratch,
    notice() {},
  })
  await wall.run({ line: 'true', timeoutMs: 60_000, signal: new AbortController().signal }).finally(wall.close)
  rmSync(scratch, { recursive: true })
}
