import { messageOf, printableLine } from '../../common/text.js'
import { CordonError } from '../../contract/errors.js'
import type { SaveRequest } from '../../workspace/save.js'

type Scope = SaveRequest['scope']

/** Saves the run's script, and returns the file. */
export type SaveScript = (choice: Pick<SaveRequest, 'scope' | 'overwrite'>) => Promise<string>

/** Asks where to save the script, and asks again before it replaces one. */
export class SaveDialog {
  scope: Scope = 'project'
  /** A workflow of this name is already there. */
  taken = false
  saving = false

  constructor(
    private readonly saveScript: SaveScript,
    private readonly changed: (outcome: { closed: boolean; notice?: string }) => void,
  ) {}

  press(name: string): void {
    if (this.saving) return
    if (name === (this.taken ? 'y' : 'return')) void this.save()
    else if (this.taken || name === 'escape') this.changed({ closed: true, notice: 'Nothing was saved.' })
    else if (name === 'tab') this.scope = this.scope === 'project' ? 'personal' : 'project'
  }

  private async save(): Promise<void> {
    this.saving = true
    try {
      const file = await this.saveScript({ scope: this.scope, overwrite: this.taken })
      this.changed({ closed: true, notice: printableLine(`Saved ${file}`, 400) })
    } catch (error) {
      this.taken = error instanceof CordonError && error.code === 'workflow-exists'
      this.changed(this.taken ? { closed: false } : { closed: true, notice: printableLine(messageOf(error), 400) })
    }
    this.saving = false
  }
}
