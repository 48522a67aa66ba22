// The store's side of the story: the record as it stands, and the requests as they came.
import { byId, element, setText } from "../dom.js";
import { timeOfDay } from "../format.js";
import type { Happening, LeaseRecord } from "./cluster.js";
import { RECORD_KEY, type StoreRequest, UNFENCED_KEY, type WorkerName } from "./scenario.js";

/** By rank, so that a stream of ordinary requests does not push out the few that matter. */
const MOST_ROWS = { routine: 60, ordinary: 90, notable: 30 };
const KEY_FIELDS = /^( {2}"(token|value)"| {4}"label")/;

type Exchange = Extract<Happening, { type: "exchange" }>;
type Rank = keyof typeof MOST_ROWS;

const shortEtag = (etag: string) => etag.replaceAll('"', "").slice(0, 6);

function conditionOf({ method, headers }: StoreRequest): string {
  if (headers["if-match"]) return `If-Match: ${shortEtag(headers["if-match"])}`;
  if (headers["if-none-match"]) return `If-None-Match: ${shortEtag(headers["if-none-match"])}`;
  return method === "PUT" ? "none" : "";
}

/** A request's rank, how it is coloured, and what it means if that is not plain. */
function judge(
  { request, reply, replyLost, stored }: Exchange,
  lastTerm: number | undefined,
): { rank: Rank; tone?: string; note?: string } {
  if (replyLost) return { rank: "notable", tone: "failed", note: "applied, but the reply was lost" };
  if (reply.status === 503) return { rank: "ordinary", tone: "failed" };
  if (request.key.endsWith("/check.json"))
    return { rank: "routine", note: "a test that the store enforces conditions" };
  if (request.method !== "PUT") return { rank: "routine" };
  if (request.key !== RECORD_KEY) return { rank: request.key === UNFENCED_KEY ? "ordinary" : "routine" };
  const { token }: LeaseRecord = JSON.parse(request.body);
  if (reply.status === 200) {
    const takesOver = stored?.holder && token > stored.token;
    return takesOver ? { rank: "notable", tone: "takeover", note: "a takeover" } : { rank: "ordinary" };
  }
  // A write under a token that the worker never held has only lost a race for it.
  return stored && token === lastTerm && token < stored.token
    ? { rank: "notable", tone: "fenced", note: "fenced: its term is over" }
    : { rank: "routine", note: "the record changed first" };
}

export class Inspector {
  readonly #held = byId<HTMLInputElement>("hold");
  /** Workers whose next read settles a write that failed. */
  readonly #unsure = new Set<WorkerName>();
  /** The token that each worker last held. */
  readonly #terms = new Map<WorkerName, number>();
  /** Newest first. */
  #rows: { rank: Rank; row: HTMLElement }[] = [];
  #record: Extract<Happening, { type: "record" }> | undefined;

  constructor(signal: AbortSignal) {
    this.#held.checked = false;
    this.#held.addEventListener("change", () => this.#draw(), { signal });
    this.#draw();
  }

  hear(happening: Happening): void {
    if (happening.type === "exchange") this.#log(happening);
    else if (happening.type === "record") {
      const { holder, token } = happening.record;
      if (holder) this.#terms.set(holder.label, token);
      this.#record = happening;
    } else return;
    this.#draw();
  }

  #draw(): void {
    if (this.#held.checked) return;
    // Rows that stay are left in place, which spares the browser styling them again.
    const [table, rows] = [byId("requests"), new Set<Element>(this.#rows.map(({ row }) => row))];
    for (const shown of [...table.children]) if (!rows.delete(shown)) shown.remove();
    table.prepend(...rows);
    const etag = this.#record ? `ETag ${shortEtag(this.#record.etag)}` : "";
    if (etag && etag === byId("etag").textContent) return;
    const lines = (this.#record ? JSON.stringify(this.#record.record, null, 2) : "No record yet.").split("\n");
    const spans = lines.map((line) => element("span", KEY_FIELDS.test(line) ? "key-field" : "", `${line}\n`));
    byId("record").replaceChildren(...spans);
    setText(byId("etag"), etag);
  }

  #log(exchange: Exchange): void {
    const { worker, request, reply, replyLost } = exchange;
    let { rank, tone = "", note = "" } = judge(exchange, this.#terms.get(worker));
    if (request.method === "GET" && reply.status === 200 && request.key === RECORD_KEY && this.#unsure.delete(worker)) {
      [rank, note] = ["ordinary", "finds out what happened"];
    } else if (tone === "fenced" || replyLost) {
      this.#unsure.add(worker);
    }

    const row = element(
      "tr",
      `${rank} ${tone}`,
      element("td", "when", timeOfDay(Date.now())),
      element("td", "by", worker),
      element("td", "", `${request.method} ${request.key.split("/").at(-1)}`, note && element("small", "", note)),
      element("td", "condition", conditionOf(request)),
      element("td", "status", replyLost ? "lost" : String(reply.status)),
    );
    row.dataset.worker = worker;
    let room = MOST_ROWS[rank];
    this.#rows = [{ rank, row }, ...this.#rows].filter((other) => other.rank !== rank || room-- > 0);
  }
}
