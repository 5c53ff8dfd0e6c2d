// The program of a tool thread: work whose time a model, a file or a web page decides.
import { parentPort } from 'node:worker_threads'
import { messageOf } from '../common/text.js'
import type { PdfTask } from './media/pdf-pages.js'
import { type Search, search } from './search.js'

export type Task = Search | PdfTask | { task: 'markdown'; html: string }

export type TaskResult = { text: string } | { error: string }

async function perform(job: Task): Promise<string> {
  if (job.task === 'pdf') return JSON.stringify(await (await import('./media/pdf-pages.js')).readPdf(job))
  if (job.task !== 'markdown') return search(job)
  const { default: Turndown } = await import('turndown')
  const converter = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' })
  return converter.remove(['script', 'style', 'noscript', 'template']).turndown(job.html)
}

parentPort?.on('message', async (job: Task) => {
  const result: TaskResult = await perform(job).then(
    (text) => ({ text }),
    (error) => ({ error: messageOf(error) }),
  )
  parentPort?.postMessage(result)
})
