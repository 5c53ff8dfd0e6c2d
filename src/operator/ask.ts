import { setTimeout as sleep } from 'node:timers/promises'
import { cordonError } from '../contract/errors.js'
import { listenToKeys } from './keyboard.js'
import { tell } from './output.js'

/** Long enough for keys that were typed ahead to arrive, and be dropped. */
const TYPE_AHEAD_MS = 50

/**
 * Shows a question on standard error, and waits for one of the keys of `answers`: a letter or digit, `tab`, `escape`
 * or `ctrl+g`. A paste is no answer. Ctrl+C, a closed terminal and `signal` throw `stopped`.
 */
export async function askKey<Answer extends string>(
  question: string,
  answers: Record<string, Answer>,
  signal?: AbortSignal,
): Promise<Answer> {
  const { stdin } = process
  const asked = new AbortController()
  let releaseKeys = (): void => {}
  let stop = (): void => {}
  try {
    const answer = await new Promise<Answer>((resolve, reject) => {
      let shown = false
      stop = () => reject(cordonError('stopped', 'Stopped before anything ran.'))
      releaseKeys = listenToKeys(({ name, pasted }) => {
        const pressed = pasted ? '' : name.toLowerCase()
        if (pressed === 'ctrl+c' || pressed === 'ctrl+d') stop()
        else if (shown && Object.hasOwn(answers, pressed)) resolve(answers[pressed] as Answer)
      })
      stdin.on('end', stop).on('error', stop)
      signal?.addEventListener('abort', stop, { signal: asked.signal })
      if (signal?.aborted) stop()
      const show = (): void => {
        shown = true
        process.stderr.write(`${question} `)
      }
      sleep(TYPE_AHEAD_MS, undefined, { signal: asked.signal }).then(show, () => {})
    })
    process.stderr.write(answer)
    return answer
  } finally {
    asked.abort()
    releaseKeys()
    stdin.off('end', stop).off('error', stop)
    tell('')
  }
}

/** Asks a question that `y` or `n` answers. */
export async function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  return (await askKey(`${question} [y/n]`, { y: 'yes', n: 'no', escape: 'no' }, signal)) === 'yes'
}
