// What the sandbox process needs of the two programs that it runs, which live in src/host-bindings. To guard against a
// leak of this process's objects, it calls them and they never call it.

export const IDLE_LINE = '{"type":"idle"}\n'

/** The bindings, in the script's isolate. */
export interface GuestApi {
  /** Takes the scripts' wrappers, in order. */
  link(wrapper: unknown): void
  start(settingJson: string): void
  settle(id: number, json: string, throws: boolean, outputTokens: number): void
  /** A schema that a waiting call uses and that has no verdict yet. */
  uncheckedSchema(): string | undefined
  judgeSchema(schemaJson: string, problem: string | undefined): void
  /** The next lines for the host, the last of a step being `IDLE_LINE`. None while a schema is unchecked. It runs no script code. */
  take(): string | undefined
}

/** ajv, which generates code from a script's schema and so has an isolate of its own. Each gives the problem, if any. */
export interface ValidatorApi {
  checkSchema(schemaJson: string): string | undefined
  validate(schemaJson: string, json: string): string | undefined
}

/** Stack traces are the script's to read, so they name it by its place and show no path of the host's. */
export function scriptName(place: number): string {
  return `workflow-${place}.js`
}

/** The innermost frame of a stack that lies in one of the run's scripts. */
export function scriptFrame(stack: string): { place: number; line: number; column: number } | undefined {
  const match = /[ (]workflow-(\d{1,6})\.js:(\d{1,7}):(\d{1,7})\)?$/m.exec(stack)
  return match ? { place: Number(match[1]), line: Number(match[2]), column: Number(match[3]) } : undefined
}
