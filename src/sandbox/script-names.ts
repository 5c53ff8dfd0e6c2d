// Stack traces are the script's to read, so they name it by its place and show no path of the host's.

export function scriptName(place: number): string {
  return `workflow-${place}.js`
}

/** The innermost frame of a stack that lies in one of the run's scripts. */
export function scriptFrame(stack: string): { place: number; line: number; column: number } | undefined {
  const match = /[ (]workflow-(\d{1,6})\.js:(\d{1,7}):(\d{1,7})\)?$/m.exec(stack)
  return match ? { place: Number(match[1]), line: Number(match[2]), column: Number(match[3]) } : undefined
}
