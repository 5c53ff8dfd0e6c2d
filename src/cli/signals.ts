import { EXIT } from './exit.js'
import { tell } from './output.js'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** One Ctrl+C can arrive twice: from the terminal, and again from an `npm` that passes it on. */
const ECHO_MS = 1000

/** Gives `work` a signal that Ctrl+C, SIGTERM and SIGHUP abort. A second Ctrl+C or SIGTERM ends the process at once. */
export async function withStopSignal<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController()
  let firstAt: number | undefined
  const onSignal = (name: NodeJS.Signals): void => {
    if (firstAt === undefined) {
      firstAt = performance.now()
      controller.abort()
    } else if (name !== 'SIGHUP' && performance.now() - firstAt > ECHO_MS) {
      // Told last, once the progress view has given the screen back.
      process.on('exit', () => tell('Ended without waiting for the agents. `cordon resume last` goes on.'))
      process.exit(EXIT.interrupted)
    }
  }
  for (const name of SIGNALS) process.on(name, onSignal)
  try {
    return await work(controller.signal)
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal)
  }
}
