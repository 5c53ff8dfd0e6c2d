// Two runs are of one project when they have the same folder, or the same place in clones of one `origin`.
import { join, relative, resolve, sep } from 'node:path'
import { digestOf } from '../common/digest.js'
import { gitFolders, repositoryRoot, smallText } from '../common/repository.js'
import type { RunStarted } from '../contract/events.js'
import { realPath } from '../policy/folders.js'

export type Project = Pick<RunStarted, 'cwd' | 'origin'>

export function isSameProject(one: Project, other: Project): boolean {
  if (one.origin !== undefined && one.origin === other.origin) return true
  return one.cwd === other.cwd || realPath(one.cwd) === realPath(other.cwd)
}

/** A digest, since the address may hold a login. Every run asks, so no git is started. */
export function originDigest(cwd: string): string | undefined {
  try {
    const root = repositoryRoot(cwd)
    const folders = root && gitFolders(root)
    const config = folders ? smallText(join(folders.common, 'config')) : ''
    const url = /^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*(.*\S)/m.exec(config)?.[1]
    return root && url ? digestOf(plainAddress(url, root), relative(root, cwd).split(sep).join('/')) : undefined
  } catch {
    return undefined
  }
}

/** One repository is reached over https and ssh, with and without a login and `.git`. */
function plainAddress(url: string, root: string): string {
  const bare = url.replace(/^"|"$/g, '').replace(/^file:\/\//, '')
  const [, host, path] =
    /^[a-z+]+:\/\/(?:[^/]*@)?([^/]+)\/(.*)$/i.exec(bare) ?? /^(?:[^/@]*@)?([^/:]{2,}):\/?(.*)$/.exec(bare) ?? []
  return (host ? `${host.toLowerCase()}/${path}` : resolve(root, bare)).replace(/\/*(\.git)?\/*$/, '')
}
