import type { Exit } from '../../process/start.js'

/** The statuses with which a shell says that it cannot run a program, or cannot find it. cmd.exe has 9009. */
const SHELL_STATUSES = [126, 127, 9009]
/** The words of the shell that Cordon started. In a pipeline they are the only sign, since the last status counts. */
const SHELL_WORDS = /^\/bin\/sh: .*(not found|Permission denied|No such file|[Ss]yntax error|cannot execute)/m
/** An interpreter's words for a script or library that is not there. */
const INTERPRETER_WORDS =
  /Cannot find (module|package)|can't open file|ModuleNotFoundError|No module named|sh: 0: (cannot|Can't) open|\(LoadError\)|Can't open perl script|is not recognized as an internal/

/**
 * Whether the operator's program never ran, which would hold for every other agent too. Once it has answered, only the
 * shell's own words count: a status of 127 may then be that of something that the program ran for one prompt.
 */
export function neverRan({ started, code, stderr }: Exit, output: string, hasAnswered: boolean): boolean {
  if (!started) return true
  if (output.trim() !== '' || code === null) return false
  const hasShellStatus = SHELL_STATUSES.includes(code)
  if (hasAnswered) return hasShellStatus && SHELL_WORDS.test(stderr)
  return hasShellStatus || SHELL_WORDS.test(stderr) || (code !== 0 && INTERPRETER_WORDS.test(stderr))
}
