// Control characters, and the invisible ones that can reorder or hide what a person reads.
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu

function spell(char: string): string {
  const hex = (char.codePointAt(0) as number).toString(16)
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, '0')}`
}

/** Untrusted text, made safe for a terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, (char) => (char === '\n' || char === '\t' ? char : spell(char)))
}

/** Untrusted text, made safe for one line of a terminal and cut to `max` code units. */
export function printableLine(text: string, max = 200): string {
  return clip(
    printable(
      text
        .slice(0, max * 4)
        .replace(/[ \t\r\n]+/g, ' ')
        .trim(),
    ),
    max,
  )
}

export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')}…`
}

/** `1 agent`, `1,200 agents`. */
export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ',')} ${amount === 1 ? noun : plural}`
}

/** `2026-03-01 17:05`, in this machine's time zone. */
export function formatMoment(at: number): string {
  return new Date(at).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' })
}

export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error)
  } catch {
    return 'a value that cannot be shown'
  }
}
