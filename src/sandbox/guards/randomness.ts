import { Error, plant } from './intrinsics.js'

export function poisonRandomness(): void {
  plant(Math, 'random', () => {
    throw new Error('Math.random() differs on every run, which would break resume. Pass a seed in through args.')
  })
}
