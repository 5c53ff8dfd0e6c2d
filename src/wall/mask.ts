// Two layers that lie over the real folders: one of whiteouts, which hide, and above it one of stand-ins. A bind mount
// over a secret would not do: it vanishes when the host saves that file by renaming, and a thousand take over a second.
import { chmodSync, linkSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { lstatOf, pacer, removeTree, runSystem } from '../common/files.js'
import type { AnyPath } from './survey.js'
import { makeTemporary } from './temporary.js'

export interface StandIn {
  path: string
  /** A file's content, or a link's target. */
  content?: Buffer | string
  kind: 'file' | 'program' | 'link' | 'folder'
}

let whiteout: Promise<string> | undefined

/** Anyone may make the device 0:0. Node.js cannot, so one is made and the rest are links to it. */
async function makeWhiteout(): Promise<string> {
  const path = join(makeTemporary(), 'whiteout')
  await runSystem('mknod', path, 'c', '0', '0')
  return path
}

async function linkWhiteout(path: AnyPath): Promise<void> {
  try {
    whiteout ??= makeWhiteout()
    linkSync(await whiteout, path)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return
    // A file can have only so many links.
    whiteout = makeWhiteout()
    linkSync(await whiteout, path)
  }
}

const sameContent = (a: StandIn['content'], b: StandIn['content']): boolean =>
  a === b || (Buffer.isBuffer(a) && Buffer.isBuffer(b) && a.equals(b))

export class Mask {
  hidden: AnyPath[] = []
  private key?: string
  private standIns?: StandIn[]

  constructor(private readonly folder: string) {}

  /** The layers to put over a real folder, lowest first. */
  over(path: string): string[] {
    return ['hide', 'show'].map((layer) => join(this.folder, layer, path)).filter((at) => lstatOf(at)?.isDirectory())
  }

  /** Paths are absolute, and no hidden one lies inside another. */
  async update(hidden: AnyPath[], standIns: StandIn[]): Promise<void> {
    const pace = pacer()
    const key = hidden.map((path) => path.toString('latin1')).join('\0')
    if (key !== this.key) {
      this.key = undefined
      const top = await this.fresh('hide')
      for (const path of hidden) {
        this.makeFolder(top, dirname(path.toString()))
        await linkWhiteout(Buffer.concat([Buffer.from(top), Buffer.from(path)]))
        await pace()
      }
      Object.assign(this, { key, hidden })
    }
    const isAsBefore = ({ path, kind, content }: StandIn, at: number): boolean => {
      const before = this.standIns?.[at]
      return before?.path === path && before.kind === kind && sameContent(before.content, content)
    }
    if (standIns.length === this.standIns?.length && standIns.every(isAsBefore)) return
    this.standIns = undefined
    const top = await this.fresh('show')
    for (const { path, kind, content = '' } of standIns) {
      // A hostile tree can hold both a link and something below it, or one name twice.
      if (!this.makeFolder(top, kind === 'folder' ? path : dirname(path)) || lstatOf(top + path)) continue
      if (kind === 'link') symlinkSync(content, top + path)
      else writeFileSync(top + path, content, { mode: kind === 'program' ? 0o755 : 0o644 })
      await pace()
    }
    this.standIns = standIns
  }

  private async fresh(layer: string): Promise<string> {
    const top = join(this.folder, layer)
    if (lstatOf(top)) await removeTree(top)
    mkdirSync(top, { recursive: true })
    return top
  }

  /** A merged folder shows the mode of its topmost layer, so each gets that of the real one. */
  private makeFolder(top: string, path: string): boolean {
    if (path === '/') return true
    if (!this.makeFolder(top, dirname(path))) return false
    const made = lstatOf(top + path)
    if (made) return made.isDirectory()
    mkdirSync(top + path)
    const real = lstatOf(path)
    if (real?.isDirectory()) chmodSync(top + path, (real.mode & 0o777) | 0o700)
    return true
  }
}
