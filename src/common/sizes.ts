// Guards against a script, an agent or a file that floods the host. The sizes are fixed and in one table, so that no
// script or setting can raise one and the host and the sandbox agree on each.

const KI = 1024
const MI = KI * KI

/** Fixed sizes, in UTF-16 code units unless the name says otherwise. */
export const SIZES = {
  scriptBytes: 512 * KI,
  prompt: 4 * MI,
  /** Prompts and schemas of all calls that have not finished. */
  waitingText: 128 * MI,
  answer: 4 * MI,
  args: 16 * MI,
  result: 16 * MI,
  jsonDepth: 256,
  /** Values in one piece of JSON: args, an answer or the result. */
  jsonValues: 1_000_000,
  schema: 256 * KI,
  schemaDepth: 64,
  /** A label, phase, model, effort, agent type or tool name. */
  name: 512,
  tools: 128,
  /** One log line or error message. */
  line: 8 * KI,
  logText: MI,
  logLines: 10_000,
  /** Failures and warnings listed in an outcome. Failures past it are still counted. */
  listed: 1000,
  /** One message from the sandbox. */
  messageBytes: 64 * MI,
} as const
