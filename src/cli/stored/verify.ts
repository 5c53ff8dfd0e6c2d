import { count, printableLine } from '../../common/text.js'
import { EXIT, withStopSignal } from '../../operator/exit.js'
import { ensureRuntime } from '../../operator/first-use.js'
import { print, printJson } from '../../operator/output.js'
import { targetRun } from '../../operator/target-run.js'
import { type AttemptCheck, verifyRun } from '../../run/verify.js'

export async function verifyStored(name: string, { json }: { json?: boolean }): Promise<void> {
  const { runId, runDir } = await targetRun(name)
  const attempts = await withStopSignal(async (signal) => {
    await ensureRuntime(process.cwd(), signal)
    return verifyRun(runDir, signal)
  })
  const ok = attempts.every(({ mismatch }) => mismatch === undefined)
  if (json) printJson({ runId, ok, attempts })
  else
    print(
      [...attempts.map(renderCheck), `Run ${runId} ${ok ? 'is verified' : 'does NOT match its script'}.`].join('\n'),
    )
  if (!ok) process.exitCode = EXIT.failed
}

function renderCheck({ attempt, sha256, calls, endingChecked, rehearsal, mismatch, drawsOn }: AttemptCheck): string {
  const ending = endingChecked ? ' and ends the same way' : ', as far as the attempt got'
  const finding = mismatch
    ? printableLine(mismatch, 1000)
    : `The script makes the same ${count(calls, 'call')}${ending}.`
  const others = drawsOn
    ? `\n  Some results were paid for in other runs, and fit their seals: ${printableLine(drawsOn.join(', '), 400)}`
    : ''
  return `Attempt ${attempt}${rehearsal ? ' (a rehearsal)' : ''}, script ${sha256}\n  ${finding}${others}`
}
