// Guards against a script that makes other calls on a resume than it made before. `Math.random` throws and is not
// seeded, because an author who expects chance should be told that there is none.

import { Error, plant } from './intrinsics.js'

export function poisonRandomness(): void {
  plant(Math, 'random', () => {
    throw new Error('Math.random() differs on every run, which would break resume. Pass a seed in through args.')
  })
}
