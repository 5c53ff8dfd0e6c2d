// Pictures and PDFs in a conversation. Every request repeats them, so older ones give way to words: that keeps a
// request within the providers' limits, and bounds the host's memory.
import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import type { AgentError } from '../../contract/errors.js'
import type { ToolResult } from '../../tools/tool.js'
import { ABOUT_MEDIA } from '../shared/http-errors.js'

/** Past 20 pictures Anthropic takes only small ones. It takes 100 pages, and Gemini 20 MB, in a request. */
const MOST = { files: 20, pages: 60, base64: 16 * 1024 * 1024 }

interface Attachment {
  mediaType: string
  data: string
  /** 0 for a picture. */
  pages: number
  /** What a PDF says, for a model that cannot take it. */
  text: string
}

export function outputOf({ text, isError, picture, document }: ToolResult): LanguageModelV3ToolResultOutput {
  const words = { type: 'text', text } as const
  if (picture)
    return {
      type: 'content',
      value: [words, { type: 'image-data', mediaType: picture.mediaType, data: picture.base64 }],
    }
  if (!document) return { type: isError ? 'error-text' : 'text', value: text }
  const { base64: data, ...cordon } = document
  const file = { mediaType: 'application/pdf', filename: 'document.pdf', data, providerOptions: { cordon } }
  return { type: 'content', value: [words, { type: 'file-data', ...file }] }
}

export function attachmentOf({ output }: LanguageModelV3ToolResultPart): Attachment | undefined {
  const part = output.type === 'content' ? output.value[1] : undefined
  if (part?.type !== 'image-data' && part?.type !== 'file-data') return undefined
  return { mediaType: part.mediaType, data: part.data, pages: 0, text: '', ...part.providerOptions?.cordon }
}

export function wordsOf({ output }: LanguageModelV3ToolResultPart): string {
  if (output.type === 'content') return output.value[0]?.type === 'text' ? output.value[0].text : ''
  if (output.type === 'execution-denied') return ''
  return typeof output.value === 'string' ? output.value : JSON.stringify(output.value)
}

function resultsIn(messages: LanguageModelV3Message[]): LanguageModelV3ToolResultPart[] {
  return messages.flatMap(({ role, content }) =>
    role === 'tool' ? content.filter((part) => part.type === 'tool-result') : [],
  )
}

function withdraw(result: LanguageModelV3ToolResultPart, note: string): void {
  result.output = { type: 'text', value: `${wordsOf(result)}\n${note}` }
}

/** Keeps the attachments of these results, in this order, until one passes what a request holds. */
function keepWhileRoom(results: LanguageModelV3ToolResultPart[], note: string): void {
  const room = { ...MOST }
  for (const result of results) {
    const attachment = attachmentOf(result)
    if (!attachment) continue
    room.files--
    room.pages -= attachment.pages
    room.base64 -= attachment.data.length
    if (Math.min(room.files, room.pages, room.base64) < 0) withdraw(result, note)
  }
}

export function limitTurn(results: LanguageModelV3ToolResultPart[]): void {
  keepWhileRoom(results, 'It is not shown after all: one turn holds no more. Read it again in a later turn.')
}

export function dropOldAttachments(messages: LanguageModelV3Message[]): void {
  keepWhileRoom(resultsIn(messages).reverse(), 'It is no longer shown, to make room. Read it again if you need it.')
}

/** After a refusal that attachments may have caused, puts words in their place. Says whether there were any. */
export function withdrawRefused(messages: LanguageModelV3Message[], { kind, message }: AgentError): boolean {
  // llama.cpp and Ollama answer a picture that the model cannot take with a 500, and OpenRouter with a 404.
  const saysSo = ['failed', 'server-error', 'setup'].includes(kind) && ABOUT_MEDIA.test(message)
  if (!saysSo && !(kind === 'failed' && /^HTTP 4/.test(message))) return false
  const attached = resultsIn(messages).filter(attachmentOf)
  for (const result of attached) {
    const { text } = attachmentOf(result) as Attachment
    withdraw(
      result,
      `It is not shown after all, because the provider refused the request (${message}).\n${text}`.trim(),
    )
  }
  return attached.length > 0
}

/** In Chat Completions a tool's result is only text, so its picture follows in a message of the user's. */
export function withPicturesApart(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  return messages.flatMap((message): LanguageModelV3Message[] => {
    const results = resultsIn([message])
    const pictures = results.flatMap((result) => {
      const { mediaType, data } = attachmentOf(result) ?? {}
      const caption = { type: 'text', text: `The picture of the tool call ${result.toolCallId}:` } as const
      return data ? [caption, { type: 'file', mediaType, data } as LanguageModelV3FilePart] : []
    })
    if (pictures.length === 0) return [message]
    const content = results.map((result) => ({ ...result, output: { type: 'text', value: wordsOf(result) } as const }))
    return [
      { role: 'tool', content },
      { role: 'user', content: pictures },
    ]
  })
}
