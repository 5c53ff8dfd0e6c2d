/** One use of a tool that can be checked. */
export interface SeenUse {
  tool: string
  /** As JSON text, with a tab and a word in place of the project's folder and the scratch folder. */
  input: string
  /** A digest of the result. For a command, of all that it could read. */
  saw: string
}

/** All that one call's agent saw. Most of it is digests. */
export interface AgentInputs {
  /** The call's key, less the policy and the tools. */
  call: string
  /** The back end, its settings, and the model and effort that it was asked for. */
  model: string
  /** The name that the model gave for itself. */
  answeredBy?: string
  /** Its tools, and what bounds them. */
  reach: string
  /** Its instructions, skills and environment. */
  briefing: string
  gitStatus?: string
  uses: SeenUse[]
  /** Files that it wrote outside a worktree, as it left them. */
  left?: { path: string; saw: string }[]
  /** The project's folder and the date, where its words depend on them. */
  folder?: string
  date?: string
  /** Whether it was refused anything. Its own run has the details. */
  denied?: boolean
  /** Why only a resume of its own run may keep the result. */
  ownRunOnly?: string
  /** Why nothing may. */
  unusable?: string
  /** Of all the above and the result, so that damage to either shows. */
  seal: string
}

export type UnsealedInputs = Omit<AgentInputs, 'seal'>
