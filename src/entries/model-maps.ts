/** What a script's names stand for on one back end. The key `default` is for calls that name none. */
export interface ModelMaps {
  /** Such as `{ sonnet: 'my-model' }`. A name that the back end cannot serve gets its default model, and a warning. */
  models?: Record<string, string>
  efforts?: Record<string, string>
}
