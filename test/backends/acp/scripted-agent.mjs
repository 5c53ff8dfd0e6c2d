// An ACP agent for tests, on the SDK's agent side. The last line of each prompt is the body of the function that answers it.
import { Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk/unstable'

const AsyncFunction = (async () => {}).constructor
const sessions = new Map()
const closed = []

const select = (id, category, values) => ({
  type: 'select',
  id,
  name: id,
  category,
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
})
const configOptions = [
  select('m', 'model', ['vendor/plain', 'vendor/claude-opus-5']),
  select('e', 'thought_level', ['low', 'high']),
]

acp
  .agent({ name: 'scripted' })
  .onRequest('initialize', () => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentCapabilities: { sessionCapabilities: { close: {} } },
  }))
  .onRequest('session/new', ({ params }) => {
    const sessionId = `session-${sessions.size}`
    sessions.set(sessionId, { cwd: params.cwd, chosen: {} })
    return { sessionId, configOptions }
  })
  .onRequest('session/set_config_option', ({ params }) => {
    sessions.get(params.sessionId).chosen[params.configId] = params.value
    return { configOptions }
  })
  .onNotification(
    'session/cancel',
    ({ params }) => void Object.assign(sessions.get(params.sessionId), { cancelled: true }),
  )
  .onRequest('session/close', ({ params }) => closed.push(params.sessionId) && {})
  .onRequest('session/prompt', async ({ params: { sessionId, prompt }, client }) => {
    const update = (update) => client.notify('session/update', { sessionId, update })
    const kit = {
      acp,
      closed,
      update,
      session: sessions.get(sessionId),
      say: (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: String(text) } }),
      ask: (method, params) => client.request(method, { sessionId, ...params }).catch((error) => error.message),
    }
    const answer = new AsyncFunction(...Object.keys(kit), prompt[0].text.split('\n').at(-1))
    return { stopReason: 'end_turn', ...(await answer(...Object.values(kit))) }
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
