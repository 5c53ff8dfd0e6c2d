import { Text } from 'ink'
import type { ReactNode } from 'react'
import { printableLine } from '../../../contract/text.js'
import type { Controller } from '../controller.js'
import { SaveDialog } from '../save-dialog.js'
import { Cell, Row, Rule } from './look.js'
import { wrap } from './reader.js'

/** A key, then what it does. */
type Hint = `${string} ${string}` | false

function hintRows(controller: Controller): [Hint[] | ReactNode, Hint[]] {
  const { dialog, question, navigation, story, actions } = controller
  if (dialog instanceof SaveDialog) return saveRows(dialog, story.state.started?.meta.name)
  if (dialog) return [ask('Stop the run? Finished agents are kept, and it can be resumed.'), ['y stop', 'n go on']]
  if (question) {
    const waiting = story.questions.length - 1
    return [
      ask(`Allow this once?${waiting > 0 ? ` (${waiting} more waiting)` : ''}`),
      question.answerable ? [question.scroll.reachedEnd ? 'y allow' : '↓ read to the end to allow', 'n deny'] : [],
    ]
  }
  const { page, agent } = navigation
  const live = !story.state.ended
  const listing = page === 'phases' || page === 'agents'
  return [
    [
      listing ? '↑↓ select' : '↑↓ scroll',
      listing ? 'enter open' : 'pgup/pgdn page',
      page !== 'phases' && 'esc back',
      listing && 'f filter',
      page !== 'log' && (live ? 'l log' : 'l log and result'),
    ],
    [
      live && (story.state.paused ? 'p go on' : 'p pause'),
      live && (agent ? 'x stop agent' : 'x stop run'),
      live && agent !== undefined && 'r restart agent',
      's save script',
      actions.leave ? (live ? 'q leave it running' : 'q quit') : 'ctrl+c stop run',
    ],
  ]
}

function ask(words: string): ReactNode {
  return (
    <Text color="yellow" bold>
      {words}
    </Text>
  )
}

function saveRows({ scope, taken }: SaveDialog, workflow = ''): [ReactNode, Hint[]] {
  const name = printableLine(workflow, 30)
  if (taken) return [ask(`A ${scope} workflow /${name} exists. Replace it?`), ['y replace', 'n keep it']]
  const other = scope === 'project' ? 'personal' : 'project'
  return [
    ask(`Save the script as the ${scope} workflow /${name}?`),
    ['enter save', `tab ${other} instead`, 'esc cancel'],
  ]
}

function Hints({ hints }: { hints: Hint[] }): ReactNode {
  return hints.flatMap((hint) => {
    if (!hint) return []
    const space = hint.indexOf(' ')
    return (
      <Text key={hint}>
        <Text bold>{hint.slice(0, space)}</Text>
        <Text dimColor>{`${hint.slice(space)}  `}</Text>
      </Text>
    )
  })
}

/** Two rows under a line: the keys that work here and now, or a question with its answers. */
export function Footer({ controller, columns }: { controller: Controller; columns: number }): ReactNode {
  const [upper, lower] = hintRows(controller)
  // A long notice, such as a saved file's path, takes both rows.
  const notice = controller.notice && !controller.question ? wrap(controller.notice, columns) : []
  const rows = [Array.isArray(upper) ? <Hints key="upper" hints={upper} /> : upper, <Hints key="lower" hints={lower} />]
  const row = (index: number): ReactNode => (
    <Row>
      <Cell>{notice[index] ? <Text color="cyan">{notice[index]}</Text> : rows[index]}</Cell>
    </Row>
  )
  return (
    <>
      <Rule />
      {row(0)}
      {row(1)}
    </>
  )
}
