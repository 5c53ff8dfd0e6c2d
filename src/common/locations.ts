// The user's own folders. A container's user often has none, and asking Node for the home folder then throws.

import { createRequire } from 'node:module'
import { homedir, userInfo } from 'node:os'
import { dirname, isAbsolute, join } from 'node:path'

/** Stands for a home folder that there is not. Nothing can be found or made below it. */
const NO_HOME = '/dev/null/no-home'

/** Never relative, as an empty HOME would make it: the project's files would then pass for the user's own. */
export function homeFolder(): string {
  try {
    const named = homedir()
    return [isAbsolute(named) ? named : userInfo().homedir].find(isAbsolute) ?? NO_HOME
  } catch {
    return NO_HOME
  }
}

export function isInMissingHome(path: string): boolean {
  return path.startsWith(NO_HOME)
}

/** Where this platform has a program keep each kind of file. */
export function platformFolders(env: NodeJS.ProcessEnv = process.env): Record<'state' | 'config' | 'cache', string> {
  const home = homeFolder()
  const base = (variable: string, usual: string): string => {
    const named = env[variable]
    return join(named && isAbsolute(named) ? named : join(home, usual), 'cordon')
  }
  if (process.platform === 'darwin') {
    const library = (folder: string): string => join(home, 'Library', folder, 'cordon')
    return { state: library('Application Support'), config: library('Preferences'), cache: library('Caches') }
  }
  if (process.platform === 'win32') {
    const local = base('LOCALAPPDATA', 'AppData/Local')
    const config = join(base('APPDATA', 'AppData/Roaming'), 'Config')
    return { state: join(local, 'Data'), config, cache: join(local, 'Cache') }
  }
  return {
    state: base('XDG_STATE_HOME', '.local/state'),
    config: base('XDG_CONFIG_HOME', '.config'),
    cache: base('XDG_CACHE_HOME', '.cache'),
  }
}

let root: string | undefined

/** A path inside the installed package, whether this code runs from `src` or from a bundle in `dist`. */
export function packagePath(...parts: string[]): string {
  root ??= dirname(createRequire(import.meta.url).resolve('cordon/package.json'))
  return join(root, ...parts)
}

/** Where Cordon keeps what it can fetch or make again. */
export function cacheHome(env: NodeJS.ProcessEnv = process.env): string {
  const xdg = env.XDG_CACHE_HOME
  return xdg && isAbsolute(xdg) ? join(xdg, 'cordon') : platformFolders().cache
}
