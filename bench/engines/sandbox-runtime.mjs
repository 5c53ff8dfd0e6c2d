// Times `true` under @anthropic-ai/sandbox-runtime in the working folder, with its manager already started.
import { execFileSync } from 'node:child_process'
import { SandboxManager } from '@anthropic-ai/sandbox-runtime'

await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
})
const times = []
for (let round = 0; round < Number(process.argv[2]); round++) {
  const start = performance.now()
  execFileSync('/bin/sh', ['-c', await SandboxManager.wrapWithSandbox('true')])
  SandboxManager.cleanupAfterCommand()
  times.push(performance.now() - start)
}
await SandboxManager.reset()
console.log(JSON.stringify(times))
