/** Whether this process was started with that fault. */
export const fault = (name) => process.argv[2] === name
