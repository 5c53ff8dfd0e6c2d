// acorn says little more than "Unexpected token". This names the token, and the slip that most often leads there.

/** Where the parser stopped, and why. */
interface Stop {
  reason: string
  /** The word or sign at the stop. */
  token: string
  /** The same line, on each side of the stop. */
  before: string
  after: string
  /** The first characters of the file that are not blank. */
  opening: string
}

interface Slip {
  fits(stop: Stop): boolean
  /** Default: the parser's. */
  message?: string
  mend: string
}

const NEAR = 200

/** The first that fits is taken. */
const SLIPS: Slip[] = [
  {
    fits: ({ opening }) => /^(---|#+ |<(!doctype|html)|\{\s*")/i.test(opening),
    message: 'This file is not JavaScript: it starts like Markdown, HTML or JSON.',
    mend: 'Save the script alone, from `export const meta` on.',
  },
  {
    fits: ({ before, after }) => /^(<{7}|={7}|>{7})( |$)/.test(before + after),
    message: 'This is the marker of a merge conflict.',
    mend: 'Resolve the conflict.',
  },
  {
    fits: ({ reason, token }) => reason === 'Unexpected token' && token === '',
    message: 'The script ends too early.',
    mend: 'Close the bracket, brace or parenthesis that is still open.',
  },
  {
    fits: ({ before, token }) => /\bawait\s+$/.test(before) || (token === 'await' && /\bfor\s+$/.test(before)),
    message: '`await` is used in a function that is not async.',
    mend: 'Put `async` before that function.',
  },
  {
    fits: ({ reason }) => reason.startsWith('Unterminated string'),
    mend: 'Close the string on this line. For text of several lines, use backticks.',
  },
  {
    fits: ({ reason }) => reason.startsWith('Unterminated template'),
    mend: 'Close it with a backtick. If this one should close another, an earlier one is astray.',
  },
  {
    fits: ({ reason }) => /escape sequence|^Octal literal|^Code point/.test(reason),
    mend: 'For a backslash in text, write two.',
  },
  {
    fits: ({ reason }) => /is reserved$|has already been declared$/.test(reason),
    mend: 'Give it another name.',
  },
  { fits: ({ token }) => /^[‘’“”]$/.test(token), mend: 'Use straight quotes, not typographic ones.' },
  {
    fits: ({ before }) => before.endsWith('`'),
    mend: 'The backtick before this ends a template. Inside one, write \\`.',
  },
  {
    fits: ({ before, token }) => /\w['"]$/.test(before) && /^\w/.test(token),
    mend: 'The quote before this ends a string. Escape it with a backslash.',
  },
  {
    fits: ({ before }) => /\$\{[^}`]*$/.test(before),
    mend: 'Between backticks, ${ starts JavaScript. For those two characters as text, write \\${.',
  },
  {
    fits: ({ before }) => /\S\*\/\S*$/.test(before),
    mend: 'The */ before this ends a comment. Use // for a comment that holds a glob.',
  },
  {
    fits: ({ before, after }) => /(\.\.\.\s*|\{)$/.test(before) && /^[}\])]|^\{\s*\w+\s*\}\}/.test(after),
    mend: 'This looks like a placeholder. Fill it in.',
  },
  {
    fits: ({ reason, before, token }) =>
      reason === 'Unexpected token' && before.trim() === '' && /^[\w'"`{]/.test(token),
    mend: 'A comma or a closing bracket may be missing before this line.',
  },
]

export function explainSlip(text: string, offset: number, reason: string): { message: string; mend: string } {
  const after = /^.*/.exec(text.slice(offset, offset + NEAR))?.[0] ?? ''
  const before = /.*$/.exec(text.slice(Math.max(0, offset - NEAR), offset))?.[0] ?? ''
  const token = /^(?:[\p{ID_Continue}$]{1,40}|\S)/u.exec(after)?.[0] ?? ''
  const opening = text.trimStart().slice(0, NEAR)
  const slip = SLIPS.find(({ fits }) => fits({ reason, token, before, after, opening }))
  return {
    message: slip?.message ?? (reason === 'Unexpected token' ? `Unexpected \`${token}\`.` : `${reason}.`),
    mend: slip?.mend ?? 'Correct the JavaScript here. A script is the body of a strict-mode async function.',
  }
}
