import { printableLine } from '../../common/text.js'
import type { Controller } from './controller.js'
import { footer } from './footer.js'
import { bannersOf, header } from './header.js'
import { cell, fitHeight, row } from './layout.js'
import { overview } from './overview.js'
import { agentPassages, logPassages } from './passages.js'
import { reader, wrapRows } from './reader.js'
import type { Size } from './screen.js'

const SMALLEST: Size = { columns: 40, rows: 14 }
const HEADER_AND_FOOTER_ROWS = 5
const ROWS_OF_A_BANNER = 2

/** The whole screen, as text. */
export function drawFrame(controller: Controller, size: Size, largeWarning?: string): string {
  if (size.columns < SMALLEST.columns || size.rows < SMALLEST.rows) {
    return `Too small: the view needs\n${SMALLEST.columns} columns and ${SMALLEST.rows} rows.`
  }
  const { story, stopping } = controller
  const now = story.state.ended ? story.lastAt : Date.now()
  const columns = size.columns - 2
  const banners = bannersOf(story, largeWarning, now)
    .flatMap(({ text, look }) => {
      const lines = wrapRows(text, columns)
      const last = lines
        .splice(ROWS_OF_A_BANNER - 1)
        .map((line) => line.trim())
        .join(' ')
      return [...lines, last].filter(Boolean).map((line) => ({ line: line.trim(), look }))
    })
    .slice(0, Math.floor(size.rows / 5))
  const height = size.rows - HEADER_AND_FOOTER_ROWS - banners.length
  const lines = [
    ...header(story, stopping, now, columns),
    ...banners.map(({ line, look }) => row(columns, cell(line, look))),
    ...fitHeight(body(controller, now, { columns, height }), height),
    ...footer(controller, columns),
  ]
  return lines.map((line) => line && ` ${line}`).join('\n')
}

function body(controller: Controller, now: number, room: { columns: number; height: number }): string[] {
  const { story, navigation, question } = controller
  const { page, agent, scroll } = navigation
  if (question) {
    const passages = [
      { text: 'This agent waits for your answer:', heading: true },
      { text: `#${question.agentId} ${story.agents[question.agentId]?.name}` },
      { text: '' },
      { text: `It asks to use ${question.tool}, which this run's policy does not grant:`, heading: true },
      { text: question.detail, look: { bold: true }, exact: true },
      ...(question.confinedForRun
        ? [
            { text: '' },
            { text: 'Once, it runs with your whole account. For this run, every command runs inside the wall.' },
          ]
        : []),
    ]
    return reader({ title: `Permission: ${printableLine(question.tool)}`, passages, scroll: question.scroll, ...room })
  }
  if (page === 'log') return reader({ title: 'Log', passages: logPassages(story), scroll, ...room })
  if (page === 'agent' && agent) {
    const title = `Agent #${agent.call.agentId} ${agent.name}`
    return reader({ title, passages: agentPassages(agent, now), scroll, ...room })
  }
  return overview({ story, navigation, now, ...room })
}
