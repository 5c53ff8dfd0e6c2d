// Every back end that `--backend` can choose, and what the rest of Cordon knows of each without loading it. A new one
// needs a row here and a loader in registry.ts.

interface BackendFacts {
  /** Whether it reports each use of a tool. Of any other, silence in a journal says nothing. */
  reportsTools: boolean
  /** Whether it has the trait `describe`, so that `--reuse inputs` is worth suggesting. */
  describesCalls?: true
  /** Whether `--command` names its program, or is a mistake. Left unsaid, the flag is passed over. */
  command?: 'taken' | 'refused'
  /** The denials that it does not report, which `--fail-on-denied` "cannot see". */
  unseenDenials?: string
  /** The program whose presence on PATH shows that it is ready here. */
  program?: string
}

const CATALOG = {
  claude: { reportsTools: true, describesCalls: true, command: 'refused', program: 'claude' },
  codex: { reportsTools: true, describesCalls: true, command: 'refused', program: 'codex' },
  api: { reportsTools: true, describesCalls: true, command: 'refused' },
  acp: {
    reportsTools: true,
    command: 'taken',
    unseenDenials:
      'an ACP agent try a tool that it was not offered: gemini-cli answers such a try itself, and does not tell',
    program: 'gemini',
  },
  command: {
    reportsTools: false,
    command: 'taken',
    unseenDenials: 'what the program of the command back end denies: it uses its own tools',
  },
  host: { reportsTools: false, unseenDenials: 'what the parent process denies by itself' },
  rehearsal: { reportsTools: true },
  temporal: { reportsTools: true },
} satisfies Record<string, BackendFacts>

export type BackendName = keyof typeof CATALOG

export const BACKEND_NAMES = Object.keys(CATALOG) as [BackendName, ...BackendName[]]

/** Nothing is known of a host's own back end, or of several that are routed together. */
export function factsOf(name = ''): BackendFacts {
  return Object.hasOwn(CATALOG, name) ? CATALOG[name as BackendName] : { reportsTools: false }
}
