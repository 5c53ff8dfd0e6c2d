/** The names that scripts use for models, from the lightest to the strongest. */
export const TIERS = ['haiku', 'sonnet', 'opus', 'fable'] as const

export type Tier = (typeof TIERS)[number]

/** Claude Code's other aliases. An agent is never in plan mode, which is where `opusplan` would use Opus. */
export const ALIASES = new Map<string, Tier>([
  ['best', 'fable'],
  ['opusplan', 'sonnet'],
])

/** What a back end understands of models and effort when settings say nothing. */
export interface Dialect {
  /** The model for each tier. `own`: it resolves those names itself. */
  tiers: Partial<Record<Tier, string>> | 'own'
  /** For calls that name no model. Without it, the back end chooses. */
  defaultModel?: string
  /** It cannot serve Anthropic's model ids, so their tier stands in. */
  lacksClaude?: boolean
  efforts: readonly string[]
}

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const

const ANTHROPIC = {
  haiku: 'claude-haiku-5-5',
  sonnet: 'claude-sonnet-5-5',
  opus: 'claude-opus-5-5',
  fable: 'claude-fable-5-2',
}

const OPENAI = { haiku: 'gpt-6-luna', sonnet: 'gpt-6.1-terra', opus: 'gpt-6.1-sol', fable: 'gpt-6-astra' }

export const DIALECTS = {
  claude: { tiers: 'own', efforts: EFFORTS },
  codex: { tiers: OPENAI, lacksClaude: true, efforts: EFFORTS },
  acp: { tiers: 'own', efforts: EFFORTS },
  gemini: {
    tiers: { haiku: 'flash-lite', sonnet: 'flash', opus: 'pro', fable: 'pro' },
    lacksClaude: true,
    efforts: [],
  },
  anthropic: { tiers: ANTHROPIC, defaultModel: ANTHROPIC.sonnet, efforts: EFFORTS },
  openai: { tiers: OPENAI, defaultModel: OPENAI.sonnet, lacksClaude: true, efforts: EFFORTS },
  // Some servers refuse an effort for a model that does not reason, so only settings send one.
  compatible: { tiers: {}, efforts: [] },
} satisfies Record<string, Dialect>

/** A model's name without the maker that gateways and clouds put before it, or a suffix such as `[1m]`. */
export function bareName(model: string): string {
  return model.replace(/^.*(\/|anthropic\.)/, '').replace(/\[.*\]$/, '')
}

/** Whether only its maker runs this model, so that any other server that offers it is a gateway. */
export function isClosedModel(model: string): boolean {
  return /^(claude-|gpt-(?!oss)|chatgpt-|o\d|gemini-|codex-)/i.test(bareName(model))
}
