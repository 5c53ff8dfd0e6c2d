// Guards against a script that reads the time. It would make other calls on a resume than it made before, and could
// time its host. Only the forms that mean "now" throw, so a script can still work with a date that it is given.

import { apply, construct, defineProperty, Error, plant, replaceConstructor } from './intrinsics.js'

function refuse(road: string): never {
  throw new Error(`${road} reads the clock, which would break resume. Pass the time in through args.`)
}

export function poisonClock(): void {
  poisonDate()
  poisonDateTimeFormat()
}

function poisonDate(): void {
  const RealDate = Date
  plant(RealDate, 'now', () => refuse('Date.now()'))
  // Where V8 has Temporal, this leads back to it.
  Reflect.deleteProperty(RealDate.prototype, 'toTemporalInstant')
  replaceConstructor(RealDate, function (...parts: unknown[]): unknown {
    if (!new.target) refuse('Date()')
    if (parts.length === 0) refuse('new Date() without arguments')
    return construct(RealDate, parts, new.target)
  })
}

// Given no date, both methods format the present.
function poisonDateTimeFormat(): void {
  const { prototype } = Intl.DateTimeFormat
  const { formatToParts } = prototype
  const getFormat = Object.getOwnPropertyDescriptor(prototype, 'format')?.get as () => (date: unknown) => string
  const given = (date: unknown): unknown => (date === undefined ? refuse('Intl.DateTimeFormat without a date') : date)

  defineProperty(prototype, 'format', {
    get(this: unknown) {
      const format = apply(getFormat, this, [])
      return (date: unknown): string => format(given(date))
    },
  })
  plant(prototype, 'formatToParts', function (this: unknown, date: unknown): unknown {
    return apply(formatToParts, this, [given(date)])
  })
}
