import type { Readable } from 'node:stream'
import { count } from '../common/text.js'
import { AgentError } from '../contract/errors.js'

/** Room for the largest answer, or a picture that an agent has read, inside JSON. */
const MAX_OUTPUT = 32 * 1024 * 1024

function bounded(text: string, what: string): string {
  if (text.length <= MAX_OUTPUT) return text
  throw new AgentError('failed', `The agent wrote ${what} of more than ${count(MAX_OUTPUT, 'character')}.`)
}

/** All of a program's output. `onData` sees that more has come. */
export async function readOutput(stream: Readable, onData?: () => void): Promise<string> {
  let output = ''
  for await (const text of stream.setEncoding('utf8')) {
    output = bounded(output + text, 'an answer')
    onData?.()
  }
  return output
}

/** Each line of output that is JSON. Launchers and version managers print other lines, which are passed over. */
export async function* jsonLines(stream: Readable): AsyncGenerator<unknown, void> {
  let partial = ''
  for await (const text of stream.setEncoding('utf8')) {
    const lines = (text as string).split('\n')
    lines[0] = bounded(partial + lines[0], 'a line')
    partial = lines.pop() as string
    for (const line of lines) yield* parsed(line)
  }
  yield* parsed(partial)
}

function parsed(line: string): unknown[] {
  try {
    return [JSON.parse(line.trim())]
  } catch {
    return []
  }
}
