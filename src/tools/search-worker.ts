import { parentPort } from 'node:worker_threads'
import { type Search, search } from './search.js'

parentPort?.on('message', (job: Search) => parentPort?.postMessage(search(job)))
