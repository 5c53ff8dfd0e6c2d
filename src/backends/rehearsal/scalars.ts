import { boundsOf, numbersAt } from './document.js'
import type { Draft } from './draft.js'

const twoDigits = (n: number, wrap: number): string => String(((n - 1) % wrap) + 1).padStart(2, '0')

const FORMATS = new Map<unknown, (n: number) => string>(
  Object.entries<(n: number) => string>({
    date: (n) => `2001-01-${twoDigits(n, 28)}`,
    time: (n) => `12:${twoDigits(n, 59)}:00Z`,
    'date-time': (n) => `2001-01-${twoDigits(n, 28)}T12:00:00Z`,
    duration: (n) => `P${n}D`,
    email: (n) => `made-up-${n}@example.invalid`,
    hostname: (n) => `made-up-${n}.invalid`,
    ipv4: (n) => `192.0.2.${n % 256}`,
    ipv6: (n) => `2001:db8::${n % 10_000}`,
    uri: (n) => `https://made-up.invalid/${n}`,
    url: (n) => `https://made-up.invalid/${n}`,
    iri: (n) => `https://made-up.invalid/${n}`,
    uuid: (n) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
    'json-pointer': (n) => `/made-up/${n}`,
  }),
)

/** Says that it is made up, wherever the schema leaves room. */
export function makeString({ parts, place, attempt, dice, document }: Draft): string {
  const [shortest, longest] = boundsOf(parts, 'minLength', 'maxLength')
  document.effort.spend(shortest / 20)
  const serial = attempt === 0 ? place.serial : dice.between(1, 99)
  const format = parts.map((part) => FORMATS.get(part.format)).find(Boolean)
  const { mark } = place
  const words = `made-up-${place.name.replace(/\W+/g, '-').slice(0, 40)}-${serial}`
  const plain =
    format?.(serial).replace('made-up', mark ? `made-up-${mark}` : '$&') ?? (mark ? `${mark}-${words}-${mark}` : words)
  const patterns = parts.map((part) => part.pattern).filter((pattern) => typeof pattern === 'string')
  if (attempt === 0 || patterns.length === 0) {
    return plain.slice(Math.max(0, plain.length - longest)).padEnd(shortest, 'x')
  }
  const stretch = dice.pick([0, 1, 3, 6, shortest, shortest * 2]) as number
  const sample = (pattern: string): string => document.pattern(pattern).sample(dice, Math.min(stretch, longest))
  const text = dice.flip() ? patterns.map(sample).join('') : sample(dice.pick(patterns) as string)
  // A pattern need not span the string, so filler on one side may reach the least length.
  return dice.pick([
    text.padEnd(shortest, 'x'),
    text.padStart(shortest, 'x'),
    text + plain.slice(0, shortest),
  ]) as string
}

export function makeNumber({ parts, place, attempt, dice }: Draft, whole: boolean): number {
  const [minimum, maximum] = boundsOf(parts, 'minimum', 'maximum', Number.NEGATIVE_INFINITY)
  const [above, below] = boundsOf(parts, 'exclusiveMinimum', 'exclusiveMaximum', Number.NEGATIVE_INFINITY)
  const [low, high] = [Math.max(minimum, above), Math.min(maximum, below)]
  const multiples = [...new Set(numbersAt(parts, 'multipleOf'))]
  const isFree = !whole && multiples.length === 0
  const fractional = isFree && high - low <= 2
  if (fractional && attempt > 1) return low + (high - low) / dice.between(2, 9)
  // A `not` or a `oneOf` may rule out whole numbers.
  const step = fractional ? 0.01 : isFree && attempt > 1 ? 0.25 : stepOf(multiples, whole, attempt)
  const first = Math.ceil(low / step) + (Math.ceil(low / step) * step <= above ? 1 : 0)
  const last = Math.floor(high / step) - (Math.floor(high / step) * step >= below ? 1 : 0)
  const wanted = attempt === 0 ? place.serial : dice.between(-3, 10 * attempt)
  // A range such as a score's is tried all over. An open one stays small, as it may be a count of things to do.
  let times = Math.min(Math.max(wanted, first), last)
  if (last - first <= 1000) times = dice.between(first, last)
  else if (times !== wanted) times += times === first ? Math.abs(wanted) : -Math.abs(wanted)
  // Rounded, 3 × 0.1 reads well; unrounded, it may be what divides exactly.
  return (
    (attempt % 2 === 0 && !Number.isInteger(times * step) ? Number((times * step).toPrecision(12)) : times * step) + 0
  )
}

/** A number whose multiples are likely to be multiples of all of these. */
function stepOf(multiples: number[], whole: boolean, attempt: number): number {
  const largest = multiples.reduce((a, b) => Math.max(a, b), multiples.length === 0 ? 1 : 0)
  const divisors = whole ? [...multiples.slice(0, 8), 1] : multiples.slice(0, 8)
  for (let times = 1; times <= 100; times++) {
    if (divisors.every((divisor) => Number.isInteger((largest * times) / divisor))) return largest * times
  }
  return attempt % 2 === 0 ? divisors.reduce((a, b) => a * b) : 1
}
