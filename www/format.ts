/** The first token is a time in milliseconds, so only the last digits tell two terms apart. It ends in 999, so three
 * would seem to fall at the next term. */
export function shortToken(token: number): string {
  return `…${String(token).slice(-5)}`;
}

export function timeOfDay(time: number): string {
  return new Date(time).toLocaleTimeString("en-GB");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
