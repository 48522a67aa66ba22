import { LeaseError } from "./lease-error.js";

export function invalid(message: string): LeaseError {
  return new LeaseError("INVALID", message);
}

export function hasCode(error: unknown, code: LeaseError["code"]): error is LeaseError {
  return error instanceof LeaseError && error.code === code;
}

/** An error about one name or key. */
export function about(lease: string, code: LeaseError["code"], message: string): LeaseError {
  return Object.assign(new LeaseError(code, message), { lease });
}

/** For an exception from the runtime's own timers, clocks or events. */
export function hostFailed(cause: unknown): LeaseError {
  return new LeaseError("UNAVAILABLE", "The runtime refused something, such as a timer; `cause` says what.", {
    cause,
  });
}

/** For tidying up and reporting, whose failure must not keep a call from ending. */
export function quietly<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** Gives `result` once `recording` succeeds, and otherwise attaches it to the error, so that it is not lost. */
export async function keeping<R>(result: R, recording: Promise<unknown>): Promise<R> {
  try {
    await recording;
    return result;
  } catch (error) {
    throw Object.defineProperty(error, "result", { value: result, configurable: true });
  }
}

/** Someone else's text for a message: short, and with nothing that a terminal would act on. */
export function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 200)).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "?");
}

/** A listener's failure must not derail a write. */
export function notify<T>(listener: ((news: T) => unknown) | undefined, news: T): void {
  const complain = (error: unknown) => quietly(() => console.error("A bucket-lease listener threw:", error));
  try {
    const returned = listener?.(news);
    if (returned instanceof Promise) returned.catch(complain);
  } catch (error) {
    complain(error);
  }
}
