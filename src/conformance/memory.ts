import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { findPrograms } from '../common/programs.js'

const SAMPLE_MS = 500

/** The resident memory of a process and all that descend from it, in MB. */
async function treeMemoryMb(ps: string, root: number): Promise<number> {
  const { stdout } = await promisify(execFile)(ps, ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'rss='], {
    maxBuffer: Number.POSITIVE_INFINITY,
  })
  const table = stdout.split('\n').map((row) => row.trim().split(/\s+/).map(Number))
  const tree = new Set([root])
  // A Set's iterator also visits what is added on the way.
  for (const member of tree) for (const [pid = 0, parent] of table) if (parent === member) tree.add(pid)
  return table.reduce((sum, [pid = 0, , kib = 0]) => (tree.has(pid) ? sum + kib : sum), 0) / 1024
}

/** The `ps` that the memory cap reads from. Without one there is no cap. */
export function findPs(): string | undefined {
  return process.platform === 'win32' ? undefined : findPrograms('ps', process.cwd())[0]
}

/** Calls `onOver` whenever the tree at `root` is seen above `capMb`, until the returned function is called. */
export function watchMemory(root: number | undefined, capMb: number, onOver: () => void): () => void {
  const ps = findPs()
  if (ps === undefined || root === undefined) return () => {}
  const timer = setInterval(async () => {
    // A sample that fails, as when the machine is out of processes, is only a sample missed.
    if ((await treeMemoryMb(ps, root).catch(() => 0)) > capMb) onOver()
  }, SAMPLE_MS)
  return () => clearInterval(timer)
}
