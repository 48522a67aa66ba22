// What is wrong with the store, if anything, judged steadily enough for a notice that does not flicker.

/** Well within the ttl, so that the page never vouches for a leader whose lease has run out unseen. */
export const SLOW_READ_MS = 2_000;
/** A slow store is well again after this many reads in a row that were clearly quick. */
const QUICK_READS = 3;
const QUICK_READ_MS = SLOW_READ_MS / 2;

export type Trouble = { kind: "down" | "slow" } | { kind: "unwritable"; message: string };

export class Health {
  /** The library's warning, for as long as writes go on failing. */
  refusal: string | undefined;
  #down = false;
  #quickReadsOwed = 0;

  /** The worst. */
  get trouble(): Trouble | undefined {
    if (this.#down) return { kind: "down" };
    if (this.refusal) return { kind: "unwritable", message: this.refusal };
    return this.#quickReadsOwed > 0 ? { kind: "slow" } : undefined;
  }

  /** Also for one that has failed. */
  readIsLate(isDown: boolean): void {
    this.#down = isDown;
    this.#quickReadsOwed = QUICK_READS;
  }

  readCame(afterMs: number): void {
    // The read that ends an outage was not late for being slow.
    if (this.#down) this.#quickReadsOwed = 0;
    else if (this.#quickReadsOwed > 0) {
      this.#quickReadsOwed = afterMs < QUICK_READ_MS ? this.#quickReadsOwed - 1 : QUICK_READS;
    }
    this.#down = false;
  }
}
