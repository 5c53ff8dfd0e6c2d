// What the sandbox process needs of the two programs that it runs. Both live in src/host-bindings.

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
