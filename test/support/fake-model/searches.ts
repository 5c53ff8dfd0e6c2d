// Replies in which the provider runs its own web search.
import { type Frame, freshId } from './protocol.js'
import type { Answer, ModelRequest, Wire } from './script.js'

const SOURCE = { url: 'https://example.com/page', title: 'A page' }

/** Words, words with a citation, or a search. */
export type Step = string | { cited: string } | { query: string }

function anthropicBlocks(step: Step): [block: Wire, deltas: Wire[]][] {
  if (typeof step === 'string') return [[{ type: 'text', text: '' }, [{ type: 'text_delta', text: step }]]]
  if ('cited' in step) {
    const citation = { type: 'web_search_result_location', ...SOURCE, cited_text: 'Words', encrypted_index: 'INDEX' }
    const deltas = [
      { type: 'citations_delta', citation },
      { type: 'text_delta', text: step.cited },
    ]
    return [[{ type: 'text', text: '' }, deltas]]
  }
  const id = freshId('srvtoolu')
  const found = { type: 'web_search_result', ...SOURCE, encrypted_content: 'SEALED-PAGE', page_age: null }
  const input = { type: 'input_json_delta', partial_json: JSON.stringify(step) }
  return [
    [{ type: 'server_tool_use', id, name: 'web_search', input: {} }, [input]],
    [{ type: 'web_search_tool_result', tool_use_id: id, content: [found] }, []],
  ]
}

function anthropicEvents(steps: Step[]): Wire[] {
  return steps.flatMap(anthropicBlocks).flatMap(([content_block, deltas], at) => {
    const index = 100 + at
    return [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]
  })
}

/** OpenAI puts its citations inside a message, so only the searches are steps of their own. */
function openAiEvents(steps: Step[]): Wire[] {
  return steps.flatMap((step, at) => {
    if (typeof step === 'string' || 'cited' in step) return []
    const item = { type: 'web_search_call', id: freshId('ws'), status: 'in_progress' }
    const done = { ...item, status: 'completed', action: { type: 'search', query: step.query } }
    return [
      { type: 'response.output_item.added', output_index: 100 + at, item },
      { type: 'response.output_item.done', output_index: 100 + at, item: done },
    ]
  })
}

/** `answer`, with these steps before it. */
export function searching({ protocol }: ModelRequest, steps: Step[], answer: Answer = {}): Answer {
  const events = protocol === 'anthropic' ? anthropicEvents(steps) : openAiEvents(steps)
  const frames = events.map((data): Frame => ({ event: data.type, data }))
  return { ...answer, edit: (usual) => usual.toSpliced(1, 0, ...frames) }
}
