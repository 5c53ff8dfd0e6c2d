import { existsSync, readdirSync } from 'node:fs'
import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable'
import type { AgentRequest } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { httpError } from '../shared/http-errors.js'
import { describeStop } from './failure.js'
import type { Profile } from './profile.js'

/** Tools whose permission requests say enough to be judged one by one. */
const JUDGED = ['read_file', 'glob', 'list_directory', 'write_file', 'replace', 'web_fetch']

// Even in restricted mode it takes these from a project's .env, unless they are already set.
const LOGIN_VARIABLES = ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_CLOUD_PROJECT', 'GOOGLE_CLOUD_LOCATION']

const ADMIN_POLICIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/GeminiCli/policies',
  win32: 'C:\\ProgramData\\gemini-cli\\policies',
}

/**
 * Left alone, gemini-cli reads and searches without asking, and obeys a trusted project's settings, hooks and MCP
 * servers. Restricted mode shuts the project's configuration out, and a policy file makes it ask for every tool.
 */
export function geminiAgent(command: string, waive: boolean, env: NodeJS.ProcessEnv): Profile {
  // Its search reads key files too, and names no path when it asks. An agent with a shell can read them anyway.
  const mayGrep = ({ tools }: AgentRequest): boolean => tools.includes('Grep') && (waive || tools.includes('Bash'))
  return {
    name: 'gemini-cli',
    variables: ['GEMINI_*', 'GOOGLE_*', 'CLOUDSDK_*'],
    launch(request) {
      const tools = [
        ...JUDGED,
        ...(mayGrep(request) ? ['grep_search'] : []),
        // It runs commands that it thinks harmless, such as cat, without asking.
        ...(request.tools.includes('Bash') ? ['run_shell_command'] : []),
        // Its web search asks in the same words as a search of files.
        ...(request.tools.includes('WebSearch') ? ['google_web_search'] : []),
      ]
      return {
        command: `${command} --admin-policy policy.toml`,
        env: {
          ...Object.fromEntries(LOGIN_VARIABLES.map((name) => [name, env[name] ?? ''])),
          GEMINI_RESTRICTED_MODE: 'true',
          // Or it runs as two processes.
          GEMINI_CLI_NO_RELAUNCH: 'true',
        },
        files: { 'policy.toml': rule('*', 'deny', 998) + rule(tools, 'ask_user', 999) },
      }
    },
    enforcementGap() {
      const folder = ADMIN_POLICIES[process.platform] ?? '/etc/gemini-cli/policies'
      const managed = existsSync(folder) && readdirSync(folder).some((name) => name.endsWith('.toml'))
      return managed ? `gemini-cli ignores Cordon's policy file while ${folder} holds an administrator's.` : undefined
    },
    notice: (request) =>
      request.tools.includes('Grep') && !mayGrep(request)
        ? "gemini-cli's agents can list and read files but not search them, because its search does not pass over secrets. --waive-enforcement gives it back."
        : undefined,
    retrying,
    countsEachTurn: true,
    takesAnyModel: true,
    missingFileIsEmpty: true,
  }
}

function rule(tools: string | string[], decision: string, priority: number): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`
}

/** It cannot be told not to retry, but it announces each retry as a thought. The model's own thoughts begin with `**`. */
function retrying(update: SessionUpdate): AgentError | undefined {
  if (update.sessionUpdate !== 'agent_thought_chunk' || update.content.type !== 'text') return undefined
  const body = /^\[Retry \d+\/\d+\] (.*)\. Retrying in \d+s\.\.\.$/s.exec(update.content.text)?.[1]
  if (body === undefined) return undefined
  if (/^[A-Z]+_BLOCKED$/.test(body)) return new AgentError('refusal', `The model refused to answer (${body}).`)
  if (body === 'MAX_TOKENS_EXCEEDED') return describeStop('max_tokens', '')
  const status = /"code":\s*(\d{3})\b/.exec(body)?.[1]
  const { kind, message, retryAfterMs } = httpError({ status: status ? Number(status) : undefined, body })
  // It retries only what may pass, whatever the words suggest.
  return new AgentError(kind === 'failed' ? 'server-error' : kind === 'quota' ? 'rate-limit' : kind, message, {
    retryAfterMs,
  })
}
