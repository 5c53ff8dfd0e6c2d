// The scripts that every engine runs, each with the result that it must give.
let made = 0

// No two are the same text, so that no engine gains from a cache of compiled scripts.
const script = (body) => `export const meta = { name: 'bench', description: 'Sample ${made++}' }\n${body}`
const answers = (agents) => Array.from({ length: agents }, (_, at) => answerTo(`Task ${at}`))

export const answerTo = (prompt) => `${prompt} is done`

export const fanOut = (agents) => ({
  script: script(`return await parallel(Array.from({ length: ${agents} }, (_, at) => () => agent('Task ' + at)))`),
  expected: answers(agents),
  agents,
})

export const sequence = (agents) => ({
  script: script(
    `const all = []\nfor (let at = 0; at < ${agents}; at++) all.push(await agent('Task ' + at))\nreturn all`,
  ),
  expected: answers(agents),
  agents,
})

/** Keeps only each answer's length, as a script that handles large answers must. */
export const longAnswers = (agents, answerSize) => ({
  script: script(
    `return await pipeline(Array.from({ length: ${agents} }, (_, at) => at), at => agent('Task ' + at), text => text.length)`,
  ),
  expected: Array(agents).fill(answerSize),
  agents,
  answerSize,
})

export function longScript(bytes) {
  let body = 'let sum = 0\n'
  let lines = 0
  for (; body.length < bytes; lines++) body += `const step${lines} = (n) => n + 1; sum = step${lines}(sum)\n`
  return { script: script(`${body}return [sum, await agent('Task')]`), expected: [lines, answerTo('Task')], agents: 1 }
}
