// Times, for people to read.

/** `toJSON` gives null for a stored time that is out of range. */
export const toSecond = (time: Date | undefined): string => time?.toJSON()?.replace(/\.\d+/, "") ?? "-";

export function roughly(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)}m` : `${Math.round(seconds / 3600)}h`;
}
