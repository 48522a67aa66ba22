// Printing stored JSON with the digits that it has. Node 20 lacks JSON.rawJSON, so long numbers travel as marked strings.
import type { LeaseStatus } from "bucket-lease";
import { replaceRounded, storedText } from "../base/numbers.js";

/** Random, so that no stored string has it. */
const MARK = crypto.randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** The result is fit only for `toJson`. */
export const parseExactly = (text: string | null | undefined): unknown =>
  text ? JSON.parse(replaceRounded(text, (digits) => `"${MARK}${digits}"`)) : undefined;

const marked = (owner: object) => parseExactly(storedText(owner));

/** A copy whose `info` is fit only for `toJson`. */
export const withExactInfo = <T extends object>(caller: T): T => ({ ...caller, info: marked(caller) });

/** A copy whose value and `info` are fit only for `toJson`. */
export function exactly(status: LeaseStatus): LeaseStatus {
  const holder = status.holder && withExactInfo(status.holder);
  return { ...status, holder, value: marked(status) } as LeaseStatus;
}

export const toJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent)?.replace(MARKED, "$1");
