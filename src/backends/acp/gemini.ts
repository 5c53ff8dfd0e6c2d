import { existsSync, readdirSync } from 'node:fs'
import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable'
import { AgentError } from '../../contract/errors.js'
import { SERVER_NAME } from '../../tools/mcp-server.js'
import { emptyAnswer } from '../shared/answers.js'
import { httpError } from '../shared/http-errors.js'
import { describeStop } from './failure.js'
import type { Profile } from './profile.js'

/** The settings of the empty folder in which it works. They outrank the user's. */
const SETTINGS = {
  context: { includeDirectoryTree: false, memoryBoundaryMarkers: [] },
  hooksConfig: { enabled: false },
  skills: { enabled: false },
  experimental: { enableAgents: false },
  // Or it would move a long result to a file that no tool can read.
  tools: { truncateToolOutputThreshold: 0 },
}

const ADMIN_POLICIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/GeminiCli/policies',
  win32: 'C:\\ProgramData\\gemini-cli\\policies',
}

/**
 * Left alone, gemini-cli reads and searches without asking, and obeys a trusted project's settings, hooks and MCP
 * servers. In restricted mode it takes no MCP server at all, not even Cordon's. So it is given an empty folder to
 * trust, never learns of the project, and has a policy file that leaves it only Cordon's tools.
 */
export function geminiAgent(command: string, env: NodeJS.ProcessEnv): Profile {
  const direct = [env.no_proxy ?? env.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',')
  return {
    name: 'gemini-cli',
    variables: ['GEMINI_*', 'GOOGLE_*', 'CLOUDSDK_*'],
    launch: (tools) => ({
      command: `${command} --admin-policy policy.toml --allowed-mcp-server-names ${SERVER_NAME} --extensions none`,
      env: {
        GEMINI_RESTRICTED_MODE: 'false',
        GEMINI_CLI_TRUST_WORKSPACE: 'true',
        // Or it runs as two processes.
        GEMINI_CLI_NO_RELAUNCH: 'true',
        // Cordon's tools are on loopback.
        NO_PROXY: direct,
        no_proxy: direct,
      },
      files: {
        'policy.toml': [
          rule('*', 'deny', 998),
          // Over ACP it does not tell its policy which server a tool is from, so each is named in full.
          rule(
            tools.possibleNames.map((name) => `mcp_${SERVER_NAME}_${name}`),
            'allow',
            999,
          ),
          tools.has('WebSearch') ? rule('google_web_search', 'ask_user', 999) : '',
        ].join(''),
        '.gemini/settings.json': JSON.stringify(SETTINGS),
        // Without one here, it would take its variables from a .env in the shared temporary folder above.
        '.gemini/.env': '',
      },
    }),
    enforcementGap() {
      const folder = ADMIN_POLICIES[process.platform] ?? '/etc/gemini-cli/policies'
      const managed = existsSync(folder) && readdirSync(folder).some((name) => name.endsWith('.toml'))
      return managed ? `gemini-cli ignores Cordon's policy file while ${folder} holds an administrator's.` : undefined
    },
    retrying,
    countsEachTurn: true,
    takesAnyModel: true,
    onlySearchesWeb: true,
    // Gemini takes no GIF, and 20 MB of base64 and text in a request.
    mediaLimits: {
      kinds: ['png', 'jpeg', 'webp'],
      documentBytes: 7_000_000,
      total: { files: 1000, bytes: 14_000_000 },
    },
  }
}

function rule(tools: string | string[], decision: string, priority: number): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`
}

/** It cannot be told not to retry, but it announces each retry as a thought. The model's own thoughts begin with `**`. */
function retrying(update: SessionUpdate, wasAskedAgain: boolean): AgentError | undefined {
  if (update.sessionUpdate !== 'agent_thought_chunk' || update.content.type !== 'text') return undefined
  const [, nth, body] = /^\[Retry (\d+)\/\d+\] (.*)\. Retrying in \d+s\.\.\.$/s.exec(update.content.text) ?? []
  if (body === undefined) return undefined
  if (/^(NO_RESPONSE_TEXT|THINKING_ONLY_RESPONSE)$/.test(body))
    return nth === '1' && !wasAskedAgain ? undefined : emptyAnswer({})
  if (/^[A-Z]+_BLOCKED$/.test(body)) return new AgentError('refusal', `The model refused to answer (${body}).`)
  if (body === 'MAX_TOKENS_EXCEEDED') return describeStop('max_tokens', '')
  const status = /"code":\s*(\d{3})\b/.exec(body)?.[1]
  const { kind, message, retryAfterMs } = httpError({ status: status ? Number(status) : undefined, body })
  // It retries only what may pass, whatever the words suggest.
  return new AgentError(kind === 'failed' ? 'server-error' : kind === 'quota' ? 'rate-limit' : kind, message, {
    retryAfterMs,
  })
}
