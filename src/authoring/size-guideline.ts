/** How large a workflow its author should aim for. It is advice, and limits nothing. */
export type SizeGuideline = 'small' | 'medium' | 'large' | 'unrestricted'

/** A script should use fewer agents than this. */
export const GUIDELINE_AGENTS = { small: 5, medium: 10, large: 50, unrestricted: undefined } as const

/** The guideline as a sentence or two, for a model that is to write a script. Default `medium`. */
export function sizeGuidelineText(guideline: SizeGuideline = 'medium'): string {
  const agents = GUIDELINE_AGENTS[guideline]
  return agents === undefined
    ? 'There is no size guideline: use as many agents as the task needs.'
    : `The size guideline is "${guideline}": aim for fewer than ${agents} agents in the whole run. Go past that only if the task itself asks for more.`
}
