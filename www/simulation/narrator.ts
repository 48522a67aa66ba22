// Puts what was observed into words. No line is scripted to a timer: each waits for the event that it describes.
import { byId, element } from "../dom.js";
import { counted, shortToken, timeOfDay } from "../format.js";
import type { Happening, LeaseRecord } from "./cluster.js";
import { PAUSE_MS, RECORD_KEY, ROUNDS_A_TERM, SKEW_MS, TTL_MS, UNFENCED_KEY, type WorkerName } from "./scenario.js";

const MOST_LINES = 6;
/** A signature's time is cut to the second, and may have waited in a queue. */
const CLEARLY_AHEAD_MS = SKEW_MS / 2;

type Tone = "plain" | "good" | "bad";

function numbersOf({ fenced, unfenced }: Extract<Happening, { type: "frozen" }>): string {
  return fenced === unfenced
    ? `${fenced} to both counters`
    : `${unfenced} to the unfenced counter and ${fenced} to the fenced one`;
}

function line(tone: Tone, lead: string, detail: string): HTMLElement {
  return element("li", tone, element("strong", "", lead), ` ${detail}`);
}

export class Narrator {
  readonly #lines = byId("story");
  #newChapter = true;
  /** The line about the latest turn, if nothing has happened since. The next replaces it, so a fault's story stays. */
  #turn: HTMLElement | undefined;
  #down = false;
  #fenced = 0;
  /** Workers whose increment has met the outage, and has no outcome yet. */
  readonly #retrying = new Set<WorkerName>();
  #awaitingReadBack: WorkerName | undefined;
  #awaitingSkewedRead: WorkerName | undefined;

  constructor() {
    this.#say("plain", "The workers are starting.", "");
    this.beginChapter();
  }

  /** The next line replaces those before it. */
  beginChapter(): void {
    this.#newChapter = true;
  }

  hear(happening: Happening): void {
    if (happening.type === "outage") {
      this.#down = happening.down;
      if (happening.down) this.#say("plain", "The store is down.", "Every request gets a 503, so nobody can renew.");
      else this.#say("good", "The store is back.", "The workers never stopped trying, so nothing needs a restart.");
      return;
    }
    const { worker } = happening;
    switch (happening.type) {
      case "record":
        this.#describeTerm(happening.record, happening.before);
        break;
      case "exchange":
        this.#describeExchange(happening);
        this.#describeRefusal(happening);
        break;
      case "wrote":
        this.#describeWrite(happening);
        break;
      case "frozen":
        this.#say(
          "plain",
          `${worker} freezes for ${PAUSE_MS / 1000} seconds.`,
          `It had just checked its lease and was about to write ${numbersOf(happening)}. The lease lasts ${TTL_MS / 1000} seconds.`,
        );
        break;
      case "woke":
        this.#say("plain", `${worker} wakes up`, "and sends what it was about to write.");
        break;
      case "counted":
        this.#describeCount(happening);
        break;
      case "deposed":
        if (!this.#down) break;
        this.#say(
          "good",
          `${worker} stands down.`,
          `Its lease ran out unrenewed, so its signal aborted with ${happening.code}.`,
        );
        break;
      case "killed":
        this.#retrying.delete(worker);
        this.#say("plain", `${worker} is killed.`, "It released nothing, so the others wait for its lease to run out.");
        break;
      case "skewed":
        this.#awaitingSkewedRead = happening.ahead ? worker : undefined;
        if (!happening.ahead) this.#say("plain", `${worker}’s clock is right again.`, "");
        else
          this.#say(
            "plain",
            `${worker}’s clock jumps ${SKEW_MS / 60_000} minutes ahead.`,
            "By that clock, the lease ran out long ago.",
          );
        break;
      case "crashed":
        this.#say(
          "bad",
          `${worker} stopped with an error.`,
          `${happening.message} Press “Start over”, or reload the page.`,
        );
        break;
    }
  }

  #describeTerm({ holder, token, value }: LeaseRecord, before: LeaseRecord | undefined): void {
    if (!holder || token === before?.token) return;
    if (before?.holder) {
      const why = `${before.holder.label}’s lease ran out`;
      this.#say(
        "plain",
        `${holder.label} takes over with token\u00a0${shortToken(token)}.`,
        `${why}. The fenced counter goes on from ${value ?? 0}.`,
      );
      return;
    }
    const turn = line("plain", `${holder.label} won the lease, with token\u00a0${shortToken(token)}.`, "");
    if (this.#turn) {
      // A screen reader would otherwise speak up every few seconds.
      turn.ariaLive = "off";
      this.#turn.replaceWith(turn);
    } else this.#add(turn);
    if (!before) this.#introduce();
    this.#turn = turn;
  }

  #introduce(): void {
    this.#say(
      "plain",
      "The holder adds one to both counters",
      `each second, and after ${ROUNDS_A_TERM} gives another a turn.`,
    );
    this.#say(
      "plain",
      "Now pause the holder,",
      "as a garbage collector or a frozen Lambda would, and watch the two counters.",
    );
  }

  #describeExchange({ worker, request, reply, replyLost }: Extract<Happening, { type: "exchange" }>): void {
    if (replyLost) {
      this.#awaitingReadBack = worker;
      this.#say(
        "plain",
        `${worker}’s write lands, but the reply is lost.`,
        "Adding one again would count twice. Giving up would report a false failure.",
      );
    }
    if (
      worker !== this.#awaitingSkewedRead ||
      request.key !== RECORD_KEY ||
      request.method !== "GET" ||
      reply.status !== 200
    )
      return;
    const signedAt = Date.parse(
      request.headers["x-amz-date"]?.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:") ?? "",
    );
    const storeTime = Date.parse(reply.headers.date ?? "");
    if (!(signedAt - storeTime > CLEARLY_AHEAD_MS)) return;
    this.#awaitingSkewedRead = undefined;
    this.#say(
      "good",
      `${worker} goes by the store’s clock.`,
      `It signed its last read at ${timeOfDay(signedAt)}, and the store answered at ${timeOfDay(storeTime)}. A worker’s time of day never decides a takeover.`,
    );
  }

  #describeCount({ counter, from, to }: Extract<Happening, { type: "counted" }>): void {
    if (counter === "fenced") this.#fenced = to;
    const [subject, took] = [`The ${counter} counter`, "The store took the stale write"];
    if (to < from) {
      const lost = counted(from - to + 1, "increment");
      this.#say("bad", `${subject} falls from ${from} to ${to}.`, `${took}, wiping out ${lost}. Nobody got an error.`);
    } else if (to === from) {
      this.#say("bad", `${subject} stays at ${to}.`, `${took}, so two increments count as one. Nobody got an error.`);
    } else if (to > from + 1) {
      this.#say(
        "bad",
        `${subject} jumps from ${from} to ${to}.`,
        `${took}, which happened to undo part of an earlier one.`,
      );
    }
  }

  #describeRefusal({ worker, request, reply }: Extract<Happening, { type: "exchange" }>): void {
    if (reply.status !== 503 || request.method !== "PUT") return;
    if (request.key === UNFENCED_KEY) {
      this.#say(
        "plain",
        `${worker}’s unfenced write of ${request.body} fails.`,
        "The store is down, and nothing tries it again.",
      );
    } else if (request.key === RECORD_KEY && (JSON.parse(request.body).value ?? 0) !== this.#fenced) {
      this.#retrying.add(worker);
    }
  }

  #describeWrite({ worker, value, code, afterPause }: Extract<Happening, { type: "wrote" }>): void {
    const [readBack, retried] = [this.#awaitingReadBack === worker, this.#retrying.delete(worker)];
    if (readBack) this.#awaitingReadBack = undefined;
    const write = `${worker}’s fenced write of ${value}`;
    if (code === "LOST") {
      const why = `The record has changed hands, so ${worker}’s write of ${value} fails its condition and throws LOST.`;
      this.#say("good", "The fenced counter refuses it.", why);
    } else if (code) {
      const truth = `The library could not reach the store, and does not guess. The counter stands at ${this.#fenced}.`;
      this.#say("plain", `${write} throws ${code}.`, truth);
    } else if (readBack) {
      this.#say(
        "good",
        `${worker} reads the record back`,
        "and finds its own write id there. The increment counts exactly once.",
      );
    } else if (retried) {
      this.#say(
        "good",
        `${write} is accepted.`,
        "The library tried again until the store was back, and nobody had taken over.",
      );
    } else if (afterPause) {
      this.#say("good", "The late write is accepted.", "Nobody took over meanwhile, so it is still safe.");
    }
  }

  #say(tone: Tone, lead: string, detail: string): void {
    this.#add(line(tone, lead, detail));
  }

  #add(added: HTMLElement): void {
    if (this.#newChapter) this.#lines.replaceChildren();
    this.#newChapter = false;
    this.#turn = undefined;
    this.#lines.append(added);
    if (this.#lines.childElementCount > MOST_LINES) this.#lines.firstElementChild?.remove();
  }
}
