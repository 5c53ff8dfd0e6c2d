import { printableLine } from '../../common/text.js'
import type { Controller } from './controller.js'
import { cell, row, rule, type Span } from './layout.js'
import { DIM, ROOMY } from './look.js'
import { wrapRows } from './reader.js'
import { SaveDialog } from './save-dialog.js'

/** A key, then what it does. */
type Hint = `${string} ${string}` | false

function hintRows(controller: Controller, roomy: boolean): [Hint[] | Span, Hint[]] {
  const { dialog, question, navigation, story, actions } = controller
  if (dialog instanceof SaveDialog)
    return saveRows(dialog, printableLine(story.state.started?.meta.name ?? '', roomy ? 30 : 12))
  if (dialog)
    return [
      ask(`Stop the run? ${roomy ? 'Finished agents are kept, and it' : 'It'} can be resumed.`),
      ['y stop', 'n go on'],
    ]
  if (question) {
    const allowing: Hint[] = ['y allow once', roomy ? 'a allow for this run' : 'a this run']
    const waiting = story.questions.length - 1
    return [
      ask(`Allow this?${waiting > 0 ? ` (${waiting} more waiting)` : ''}`),
      question.answerable
        ? [...(question.scroll.reachedEnd ? allowing : ['↓ read to the end to allow' as const]), 'n deny']
        : [],
    ]
  }
  const { page, agent } = navigation
  const live = !story.state.ended
  const listing = page === 'phases' || page === 'agents'
  const status = agent?.state.status
  const more = (words: string): string => (roomy ? ` ${words}` : '')
  return [
    [
      listing ? roomy && '↑↓ select' : '↑↓ scroll',
      listing ? 'enter open' : roomy && 'pgup/pgdn page',
      page !== 'phases' && 'esc back',
      listing && 'f filter',
      page !== 'log' && (live ? 'l log' : roomy ? 'l log and result' : 'l result'),
    ],
    [
      live && (story.state.paused ? 'p unpause' : 'p pause'),
      live && (agent ? (status === 'running' || status === 'queued') && `x stop${more('agent')}` : 'x stop run'),
      live && status === 'running' && `r restart${more('agent')}`,
      `s save${more('script')}`,
      actions.leave ? (live ? `q leave${more('it running')}` : 'q quit') : agent !== undefined && 'q stop run',
    ],
  ]
}

function ask(text: string): Span {
  return { text, color: 'yellow', bold: true }
}

function saveRows({ scope, taken, saving }: SaveDialog, name: string): [Span, Hint[]] {
  if (saving) return [ask(`Saving /${name}…`), []]
  if (taken) return [ask(`/${name} exists. Replace it?`), ['y replace', 'n keep it']]
  const other = scope === 'project' ? 'personal' : 'project'
  return [ask(`Save as ${scope} workflow /${name}?`), ['enter save', `tab ${other}`, 'esc cancel']]
}

/** Those that fit whole. */
function hintSpans(hints: Hint[], columns: number): Span[] {
  let used = 0
  return hints.flatMap((hint) => {
    if (!hint) return []
    const gap = used > 0 ? '  ' : ''
    if (used + gap.length + hint.length > columns) return []
    used += gap.length + hint.length
    const space = hint.indexOf(' ')
    return [{ text: gap }, { text: hint.slice(0, space), bold: true }, { text: hint.slice(space), ...DIM }]
  })
}

/** Two rows under a line: the keys that work here and now, or a question with its answers. */
export function footer(controller: Controller, columns: number): string[] {
  const [upper, lower] = hintRows(controller, columns >= ROOMY)
  // A long notice, such as a saved file's path, takes both rows.
  const notice = controller.notice && !controller.question ? wrapRows(controller.notice, columns) : []
  const rows = [Array.isArray(upper) ? hintSpans(upper, columns) : [upper], hintSpans(lower, columns)]
  return [
    rule(columns),
    ...rows.map((spans, index) => row(columns, notice[index] ? cell(notice[index], { color: 'cyan' }) : { spans })),
  ]
}
