// A host of its own, for the tests that need several, another user's, or one to kill. It prints each result as JSON.
import { hostGuard } from '../../src/policy/hosts.js'
import { pathGuard } from '../../src/policy/path-guard.js'
import { openWall } from '../../src/wall/wall.js'

const { agents, hosts, ...given } = JSON.parse(process.argv[2] as string)
const shared = { paths: pathGuard(given.cwd), pathsKey: '', hosts: hostGuard({ hosts } as never), env: process.env }

await Promise.all(
  (agents as string[][]).map(async (lines) => {
    const wall = openWall({ writes: 'project', notice() {}, ...shared, ...given })
    for (const line of lines)
      console.log(JSON.stringify(await wall.run({ line, timeoutMs: 100_000, signal: new AbortController().signal })))
    await wall.close()
  }),
)
