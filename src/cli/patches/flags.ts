import { type Command, InvalidArgumentError } from 'commander'

/** Which of a run's patches a command takes: the flags of a `PatchChoice`. */
export function addPatchFlags(command: Command): Command {
  return command
    .argument('<run>', "a run's id, its beginning, or last")
    .option('--agent <numbers>', 'only the patches of these agents', (text, earlier: number[] = []) => [
      ...earlier,
      ...text.split(',').map(wholeNumber),
    ])
    .option('--attempt <number>', 'the patches of an earlier attempt', wholeNumber)
}

function wholeNumber(text: string): number {
  if (/^#?\d+$/.test(text.trim())) return Number(text.replace('#', ''))
  throw new InvalidArgumentError('Give a whole number.')
}
