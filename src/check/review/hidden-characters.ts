import type { Findings } from '../findings.js'

const EMOJI = String.raw`\p{Extended_Pictographic}[\ufe0e\ufe0f\p{Emoji_Modifier}]?`

/** Each match is a run of hidden characters in group 1, or an ordinary use of one, to be passed over. */
const HIDDEN = new RegExp(
  [
    String.raw`\r\n`,
    String.raw`${EMOJI}(?:\u200d(?=\p{Extended_Pictographic}))?`,
    String.raw`[\d#*]\ufe0f\u20e3`,
    // Persian and the scripts of India are spelt with joiners.
    String.raw`[\p{sc=Arabic}\p{Mn}](?<!\p{DI})[\u200c\u200d](?!\p{DI})`,
    String.raw`((?:(?![\t\n]|\r\n)[\p{Cc}\p{Zl}\p{Zp}\p{DI}\ufff9-\ufffb]){1,1000})`,
  ].join('|'),
  'gu',
)

/** All but some common blocks that hold nothing hidden. Most scripts have none, and are spared the slow search. */
const UNUSUAL =
  /[^\t\n -~\xa0-\xac\xae-\u02ff\u0400-\u0482\u2010-\u2027\u2190-\u2bff\u3000-\u3029\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff01-\uff9f]/

/** Warns of characters that make the text that a reviewer sees differ from the code that runs, or the prompt that a model gets. */
export function warnOfHiddenCharacters(findings: Findings): void {
  if (!UNUSUAL.test(findings.text)) return
  for (const { 1: run, index } of findings.text.matchAll(HIDDEN)) {
    if (run === undefined) continue
    const [first = '', ...others] = run
    const point = `U+${first.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`
    const more = others.length > 0 ? `, and ${others.length} more after it,` : ''
    const reorders = /\p{Bidi_Control}/u.test(run)
    const effect = reorders
      ? 'changes the direction of text, so code can read in another order than it runs in'
      : /[\r\u2028\u2029]/.test(run)
        ? 'ends a line for JavaScript but not for every editor, so code can hide in a comment'
        : 'is invisible, so the text is not what it looks like'
    findings.warn(index, {
      code: reorders ? 'bidi-character' : 'hidden-character',
      message: `The character ${point}${more} ${effect}.`,
      mend: 'Delete it. If it is meant, write it as a \\u escape.',
    })
  }
}
