import { existsSync, readdirSync } from 'node:fs'
import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable'
import type { AgentRequest } from '../../contract/backend.js'
import { AgentError } from '../../contract/errors.js'
import { httpError } from '../shared/http-errors.js'
import type { Profile } from './profile.js'

/** Tools whose permission requests say enough to be judged one by one. */
const JUDGED = ['read_file', 'glob', 'list_directory', 'write_file', 'replace', 'run_shell_command', 'web_fetch']

const ADMIN_POLICIES: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/GeminiCli/policies',
  win32: 'C:\\ProgramData\\gemini-cli\\policies',
}

/**
 * Left alone, gemini-cli reads and searches without asking, and obeys a trusted project's settings, hooks and MCP
 * servers. Restricted mode shuts the project's configuration out, and a policy file makes it ask for every tool.
 */
export function geminiAgent(command: string, waive: boolean): Profile {
  // Its search reads key files too, and names no path when it asks. An agent with a shell can read them anyway.
  const mayGrep = ({ tools }: AgentRequest): boolean => tools.includes('Grep') && (waive || tools.includes('Bash'))
  return {
    name: 'gemini-cli',
    variables: ['GEMINI_*', 'GOOGLE_*', 'CLOUDSDK_*'],
    launch(request) {
      // Its web search asks in the same words as a search of files, so it is there only where it is granted.
      const tools = [
        ...JUDGED,
        ...(mayGrep(request) ? ['grep_search'] : []),
        ...(request.tools.includes('WebSearch') ? ['google_web_search'] : []),
      ]
      return {
        command: `${command} --admin-policy policy.toml`,
        // Without the second it runs as two processes.
        env: { GEMINI_RESTRICTED_MODE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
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
  }
}

function rule(tools: string | string[], decision: string, priority: number): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`
}

/** It cannot be told not to retry, but it announces each retry as a thought. The model's own thoughts begin with `**`. */
function retrying(update: SessionUpdate): AgentError | undefined {
  if (update.sessionUpdate !== 'agent_thought_chunk' || update.content.type !== 'text') return undefined
  const [, body, seconds] = /^\[Retry \d+\/\d+\] (.*)\. Retrying in (\d+)s\.\.\.$/s.exec(update.content.text) ?? []
  if (body === undefined) return undefined
  const status = /"code":\s*(\d{3})\b/.exec(body)?.[1]
  const { kind, message, retryAfterMs } = httpError({ status: status ? Number(status) : undefined, body })
  return new AgentError(kind === 'failed' ? 'server-error' : kind, message, {
    retryAfterMs: retryAfterMs ?? Number(seconds) * 1000,
  })
}
