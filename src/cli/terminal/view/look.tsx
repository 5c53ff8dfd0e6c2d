import { Box, Text, type TextProps } from 'ink'
import type { ReactNode } from 'react'
import { totalTokens, type Usage } from '../../../contract/usage.js'
import type { AgentStatus } from '../../../run/run-state.js'
import { formatDuration, formatTokens } from '../../render/figures.js'
import { STATUS_MARKS } from '../../report/status-marks.js'

export type Look = Pick<TextProps, 'color' | 'bold' | 'dimColor' | 'inverse'>

export const DIM: Look = { dimColor: true }

export const MARKS: Record<AgentStatus, { mark: string; look: Look }> = {
  queued: { mark: STATUS_MARKS.queued, look: DIM },
  running: { mark: STATUS_MARKS.running, look: { color: 'cyan' } },
  done: { mark: STATUS_MARKS.done, look: { color: 'green' } },
  reused: { mark: STATUS_MARKS.reused, look: { color: 'blue' } },
  failed: { mark: STATUS_MARKS.failed, look: { color: 'red' } },
  unfinished: { mark: STATUS_MARKS.unfinished, look: { color: 'yellow' } },
}

export function Row({ children }: { children?: ReactNode }): ReactNode {
  return (
    <Box height={1} flexShrink={0} columnGap={1}>
      {children}
    </Box>
  )
}

/** A piece of a row, cut to fit. With no `width` it takes the room that the others leave. */
export function Cell(props: Look & { width?: number | 'auto'; right?: boolean; children?: ReactNode }): ReactNode {
  const { width, right, children, ...look } = props
  const size = width === undefined ? { flexGrow: 1, flexBasis: 0 } : { width, flexShrink: 0 }
  return (
    <Box {...size} justifyContent={right ? 'flex-end' : 'flex-start'}>
      <Text wrap="truncate" {...look}>
        {children}
      </Text>
    </Box>
  )
}

/** A line across the screen, with a title at its left and a note at its right. */
export function Rule({ title, note }: { title?: string; note?: string }): ReactNode {
  const line = { borderTop: true, borderBottom: false, borderLeft: false, borderRight: false }
  return (
    <Row>
      {title && (
        <Box flexShrink={1}>
          <Text wrap="truncate" bold>
            {title}
          </Text>
        </Box>
      )}
      <Box flexGrow={1} borderStyle="single" borderDimColor {...line} />
      {note && (
        <Cell width="auto" {...DIM}>
          {note}
        </Cell>
      )}
    </Row>
  )
}

/** Below this width the view uses fewer words and columns. */
export const ROOMY = 72

/** The columns that end each row of a table. */
export function Figures({
  usage,
  elapsedMs,
  columns,
}: {
  usage: Usage
  elapsedMs?: number
  columns: number
}): ReactNode {
  const tokens = totalTokens(usage)
  return (
    <>
      {columns >= ROOMY && (
        <Cell width={10} right {...DIM}>
          {tokens === undefined ? '' : `${formatTokens(tokens)} tok`}
        </Cell>
      )}
      <Cell width={7} right {...DIM}>
        {elapsedMs === undefined ? '' : formatElapsed(elapsedMs)}
      </Cell>
    </>
  )
}

/** In whole seconds, so that a running clock does not flicker. */
export function formatElapsed(ms: number): string {
  return ms < 1000 ? '<1s' : formatDuration(ms - (ms % 1000)).replace('.0s', 's')
}
