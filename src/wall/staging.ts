// Puts files in place so that a kill at any moment leaves each one whole: it is written aside, and then renamed.
import {
  chmodSync,
  constants,
  copyFileSync,
  lutimesSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Change } from './changes.js'
import { ownMark, removeIfKilled } from './temporary.js'

export class Staging {
  private readonly folder: string
  private forget?: () => void
  private count = 0

  /** `parent` is on the file system of the files to come. */
  constructor(parent: string) {
    this.folder = join(parent, `.cordon-${ownMark()}`)
  }

  /** A name that nothing has yet. */
  next(): string {
    if (!this.forget) {
      this.forget = removeIfKilled(this.folder)
      mkdirSync(this.folder, { recursive: true })
      writeFileSync(join(this.folder, '.gitignore'), '*\n')
    }
    return join(this.folder, String(this.count++))
  }

  /** A new file, which shares nothing with the command's: no other name, no attribute and no setuid bit. */
  async copy({ kind, from, stats }: Change): Promise<string> {
    const staged = this.next()
    if (kind === 'link') symlinkSync(readlinkSync(from), staged)
    else {
      chmodSync(from, ((stats?.mode ?? 0o644) & 0o777) | 0o400)
      if ((stats?.size ?? 0) > 1 << 20) await copyFile(from, staged, constants.COPYFILE_FICLONE)
      else copyFileSync(from, staged)
    }
    // Build tools compare these times.
    if (stats) lutimesSync(staged, stats.atimeMs / 1000, stats.mtimeMs / 1000)
    return staged
  }

  write(path: string, content: string | Buffer): void {
    const staged = this.next()
    writeFileSync(staged, content)
    renameSync(staged, path)
  }

  close(): void {
    if (!this.forget) return
    rmSync(this.folder, { recursive: true, force: true })
    this.forget()
    this.forget = undefined
  }
}
