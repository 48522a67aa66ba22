// Everything that reaches the terminal goes through here, since names, labels and values are other people's text.
import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { toJson } from "./exact.js";

export const WIDTH = 100;

/** Control characters, and those that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string) =>
  character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

const printable = (line: string) => line.replace(UNPRINTABLE, escaped);

/** Bare if that is unambiguous, and otherwise as a JSON string. */
export function quote(text: string): string {
  return /^[\p{L}\p{N}_.:@/+=-]+$/u.test(text) ? text : printable(JSON.stringify(text));
}

/** For a command that may be pasted into a shell. */
export function shellWord(text: string): string {
  return /^[\w.:@/+=,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

/** The escapes are JSON's own, so a parser gets the original text back. */
export function printJson(value: unknown): void {
  print(...toJson(value, 2).split("\n"));
}

/** Not through `process.stderr`, which can make a pipe that the command of `run` shares non-blocking. */
function writeToStderr(text: string): void {
  try {
    writeSync(2, text);
  } catch {
    // Standard error is closed. Throwing could keep `run` from stopping its command.
  }
}

/** One line on standard error: `message`, or with --json all of `fields`. */
export function printNotice(json: boolean | undefined, message: string, fields: object = { event: "notice" }): void {
  showProgress("");
  writeToStderr(`${printable(json ? JSON.stringify({ ...fields, message }) : `bucket-lease: ${message}`)}\n`);
}

let progress = "";

/** At a terminal, replaces the line of progress. "" clears it. */
export function showProgress(line: string): void {
  if (line === progress || !isatty(2)) return;
  writeToStderr(`\r${" ".repeat(progress.length)}\r${printable(line)}`);
  progress = line;
}

export function table(rows: string[][]): string[] {
  const widths = rows.reduce<number[]>((most, row) => row.map((cell, at) => Math.max(most[at] ?? 0, cell.length)), []);
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
