import { onTestFinished } from 'vitest'
import type { AgentActivity, AgentRequest, Backend, PermissionRequest } from '../../src/contract/backend.js'
import type { AgentError } from '../../src/contract/errors.js'

let lastAgent = 0

/** Does one try straight on a back end, with no run around it. `answer` stands for the person who is asked. */
export function attempt(backend: Backend, given: Partial<AgentRequest>, answer = false) {
  const request: AgentRequest = {
    prompt: 'Do the task',
    tools: ['Read', 'Glob', 'Grep'],
    askableTools: [],
    policy: { allow: 'read', network: false },
    cwd: '/',
    runId: 'run',
    agentId: ++lastAgent,
    try: 1,
    tryId: `try-${lastAgent}`,
    ...given,
  }
  const activities: AgentActivity[] = []
  const asked: PermissionRequest[] = []
  const cleanUps: (() => void | Promise<void>)[] = []
  const controller = new AbortController()
  const reply = (async () =>
    backend(request, {
      signal: controller.signal,
      report: (activity) => void activities.push(activity),
      askPermission: async (question) => asked.push(question) > 0 && answer,
      onCallEnd: (cleanUp) => void cleanUps.push(cleanUp),
    }))()
  const failure = reply.then(
    ({ text }) => Promise.reject(new Error(`The try succeeded with: ${text}`)),
    (error) => error as AgentError,
  )
  failure.catch(() => {})
  const endCall = async () => void (await Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())))
  onTestFinished(() => {
    controller.abort()
    return endCall()
  })
  const reported = <Type extends AgentActivity['type']>(type: Type) =>
    activities.filter((activity): activity is Extract<AgentActivity, { type: Type }> => activity.type === type)
  const notices = () => reported('notice').map(({ message }) => message)
  return { request, reply, failure, asked, reported, notices, endCall, abort: () => controller.abort() }
}
