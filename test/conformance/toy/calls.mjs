import { fault } from './fault.mjs'
import { through } from './text.mjs'

/** It knows only the keywords that the cases in broken-engines.test.ts need. */
function problemWith(value, { required = [], properties = {} }) {
  const wrong = (key) => properties[key]?.type === 'number' && typeof value[key] !== 'number'
  const key = required.find((key) => !(key in value) || wrong(key))
  return key && `${key} is missing or wrong.`
}

/** The `agent()` calls of one run: their queue, their retries, and the reuse of those in `past`. */
export class Calls {
  journal = []
  ended = false
  #saved = []
  #queue = []
  #running = 0
  #arrived = 0
  #diverged = false

  constructor(ask, limits, past) {
    Object.assign(this, { ask, limits, past })
  }

  agent(prompt, { schema, model, label } = {}) {
    const key = JSON.stringify([
      through('key', prompt),
      schema,
      !fault('model-ignored') && model,
      fault('label-counts') && label,
    ])
    const entry = { key }
    const was = this.#reusable(this.past[this.journal.push(entry) - 1], key)
    return new Promise((resolve, reject) => {
      const deliver = (value) => resolve(Object.assign(entry, { value, order: this.#arrived++ }).value)
      if (was) this.#saved.push({ ...was, value: through('saved', was.value), deliver })
      else this.#queue.push(() => this.#converse({ prompt, schema, model, label }).then(deliver, reject))
      setImmediate(() => this.#advance())
    })
  }

  #reusable(was, key) {
    const unfinished = was?.order === undefined
    const failed = unfinished ? fault('running-counts-as-failed') : was.value === null && !fault('failure-is-saved')
    const differs = was?.key !== key || failed
    this.#diverged = differs || (this.#diverged && !fault('reuse-past-an-edit'))
    return this.#diverged || unfinished ? undefined : was
  }

  #advance() {
    if (this.ended) return
    if (!fault('replay-in-start-order')) this.#saved.sort((a, b) => a.order - b.order)
    const saved = this.#saved.shift()
    if (saved) {
      saved.deliver(saved.value)
      setImmediate(() => this.#advance())
      return
    }
    while (this.#queue.length > 0 && this.#running < this.limits.concurrency + (fault('one-slot-too-many') ? 1 : 0)) {
      this.#running++
      const start = fault('queue-is-a-stack') ? this.#queue.pop() : this.#queue.shift()
      start().then(() => {
        this.#running--
        this.#advance()
      })
    }
  }

  async #converse(request) {
    const tries = 5 + (fault('one-retry-too-many') ? 1 : 0) - (fault('one-retry-too-few') ? 1 : 0)
    let feedback
    for (let made = 0; made < tries; made++) {
      const text = await this.ask(fault('retry-says-nothing') ? request : { ...request, feedback })
      if (text === null && fault('failure-throws')) throw new Error('The agent failed.')
      if (text === null || !request.schema) return text
      feedback = problemWith(JSON.parse(text), request.schema)
      if (!feedback || fault('no-validation')) return JSON.parse(text, (_, field) => through('field', field))
    }
    throw new Error(feedback)
  }
}
