import { messageOf, printableLine } from '../../common/text.js'
import { CordonError } from '../../contract/errors.js'
import type { Keystroke } from '../../operator/keyboard.js'
import type { Control } from '../../operator/live/protocol.js'
import type { SaveRequest } from '../../workspace/save.js'
import type { RunStory } from '../run-story.js'
import { Navigation, Scroll } from './navigation.js'

/** What the view can do to the world outside it. */
export interface ViewActions {
  control(control: Control): boolean | Promise<boolean>
  save: SaveScript
  /** Leaves the view and lets the run go on. A foreground run has none: there, leaving stops the run. */
  leave?(): void
}

/** A request takes no answer until it has been on screen this long, so that a key meant for something else cannot allow it. */
const READING_MS = 400

/** Turns keys into moves and actions. */
export class Controller {
  readonly navigation: Navigation
  dialog?: 'stop-run' | SaveDialog
  /** What the last key did. */
  notice?: string
  stopping = false
  private asked?: { permissionId: number; scroll: Scroll; answerable: boolean }

  constructor(
    readonly story: RunStory,
    readonly actions: ViewActions,
    private readonly refresh: () => void,
  ) {
    this.navigation = new Navigation(story)
  }

  /** The permission request in front of the operator. It waits while a dialog is open. */
  get question(): (RunStory['questions'][number] & { scroll: Scroll; answerable: boolean }) | undefined {
    const event = this.dialog ? undefined : this.story.questions[0]
    if (!event) {
      this.asked = undefined
      return undefined
    }
    if (this.asked?.permissionId !== event.permissionId) {
      const asked = { permissionId: event.permissionId, scroll: new Scroll(), answerable: false }
      this.asked = asked
      setTimeout(() => {
        asked.answerable = true
        this.refresh()
      }, READING_MS).unref()
    }
    return { ...event, ...this.asked }
  }

  press(key: Keystroke): void {
    const { dialog, question } = this
    if (key.pasted) return
    this.notice = undefined
    if (key.name === 'ctrl+c') this.interrupt()
    else if (dialog instanceof SaveDialog) dialog.press(key.name)
    else if (dialog) this.confirmStop(key.name)
    else if (!question) this.command(key.name)
    else if (
      question.answerable &&
      (key.name === 'n' || ((key.name === 'y' || key.name === 'a') && question.scroll.reachedEnd))
    ) {
      this.send({
        type: 'answer',
        permissionId: question.permissionId,
        allowed: key.name !== 'n',
        forRun: key.name === 'a',
      })
    } else question.scroll.move(distance(key.name, question.scroll.height))
  }

  private command(name: string): void {
    const { navigation } = this
    const by = distance(name, navigation.scroll.height)
    if (by !== 0) navigation.move(by)
    else if (name === 'return' || name === 'right') navigation.open()
    else if (name === 'escape' || name === 'left') navigation.back()
    else if (name === 'l') navigation.toggleLog()
    else if (name === 'f' && (navigation.page === 'phases' || navigation.page === 'agents')) navigation.nextFilter()
    else if (name === 's') this.openSaveDialog()
    else if (name === 'q' && this.actions.leave) this.actions.leave()
    else if (name === 'p' || name === 'x' || name === 'r' || name === 'q') this.steer(name)
  }

  private steer(name: 'p' | 'x' | 'r' | 'q'): void {
    const { agent } = this.navigation
    if (this.story.state.ended) this.notice = 'The run has ended.'
    else if (name === 'p') this.send({ type: this.story.state.paused ? 'unpause' : 'pause' })
    else if (name === 'q' || (name === 'x' && !agent)) this.dialog = 'stop-run'
    else if (!agent) this.notice = 'Open a phase and select a running agent to restart it.'
    else if (name === 'x') {
      const { agentId } = agent.call
      this.send({ type: 'stop-agent', agentId }, `Stopped ${agent.name}.`, 'That agent has already ended.')
    } else {
      const { agentId } = agent.call
      this.send({ type: 'restart-agent', agentId }, `Restarted ${agent.name}.`, 'Only a running agent can restart.')
    }
  }

  private openSaveDialog(): void {
    this.dialog = new SaveDialog(this.actions.save, ({ closed, notice }) => {
      if (closed) this.dialog = undefined
      this.notice = notice
      this.refresh()
    })
  }

  private confirmStop(name: string): void {
    this.dialog = undefined
    if (name === 'y' || name === 'x') this.stop()
  }

  private interrupt(): void {
    if (this.actions.leave) {
      this.actions.leave()
      return
    }
    this.stopping = true
    // In raw mode the terminal sends no signal. This way Ctrl+C does the same with the view as without it.
    process.kill(process.pid, 'SIGINT')
  }

  private stop(): void {
    this.stopping = true
    this.send({ type: 'stop' })
  }

  private async send(control: Control, applied?: string, refused?: string): Promise<void> {
    try {
      this.notice = (await this.actions.control(control)) ? applied : refused
    } catch (error) {
      this.notice = printableLine(messageOf(error))
    }
    this.refresh()
  }
}

/** How many rows a key moves, or 0. */
function distance(name: string, page: number): number {
  const far = Number.MAX_SAFE_INTEGER
  const rows = { up: -1, k: -1, down: 1, j: 1, pageup: -page, pagedown: page, ' ': page, home: -far, end: far }
  return Object.hasOwn(rows, name) ? rows[name as keyof typeof rows] : 0
}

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
