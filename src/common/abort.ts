/** What `wait` gives, or `undefined` as soon as the signal aborts. The wait itself is left to end when it will. */
export function unlessAborted<Value>(
  signal: AbortSignal | undefined,
  wait: () => Promise<Value>,
): Promise<Value | undefined> {
  if (signal?.aborted) return Promise.resolve(undefined)
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined)
    signal?.addEventListener('abort', giveUp)
    wait()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', giveUp))
  })
}
