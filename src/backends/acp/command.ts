import type { BackendConfig } from '../config.js'

export const GEMINI_COMMAND = 'gemini --acp'

export function acpCommand({ command, acp }: Pick<BackendConfig, 'command' | 'acp'>): string {
  return command ?? acp?.command ?? GEMINI_COMMAND
}

/** Whether a command line starts gemini-cli, and is plain enough for more options to be added at its end. */
export function isGemini(command: string): boolean {
  const words = command.trim().split(/\s+/)
  return (
    !/[|&;<>#`\n]/.test(command) &&
    !words.includes('--') &&
    words.some((word) => /(^|[\\/"'])gemini(-cli)?(@[\w.-]+|\.js|\.cmd)?["']?$/.test(word)) &&
    words.some((word) => /^--(experimental-)?acp$/.test(word))
  )
}
