// Who leads, from what this tab holds and what it last read.
import type { LeaseStatus } from "bucket-lease";
import { byId, element, setText } from "../dom.js";
import type { Trouble } from "./health.js";

const MOST_TERMS = 6;
const TITLE = document.title;
const STATES = {
  well: { link: "Connected", role: "This tab is standing by" },
  slow: { link: "Connected, slowly", role: "This tab is standing by" },
  unwritable: { link: "Reading only", role: "This tab cannot lead" },
  down: { link: "Reconnecting", role: "This tab is cut off" },
};

export interface Standing {
  label: string;
  status: LeaseStatus | null;
  /** Of this tab's term, which it knows of before a read shows it. */
  token: number | undefined;
  /** Of its last term. A read from before that ended still names this tab. */
  endedToken: number | undefined;
  trouble: Trouble | undefined;
}

export function showRole(role: string, leading = false): void {
  setText(byId("role"), role);
  byId("election").classList.toggle("leading", leading);
  document.title = leading ? `Leader · ${TITLE}` : TITLE;
}

function leaderOf({ label, status, token, endedToken, trouble }: Standing): string {
  if (token !== undefined) return label;
  if (trouble?.kind === "down") return "unknown";
  const leader = (status?.state === "held" && status.token !== endedToken && status.holder?.label) || "nobody";
  return trouble?.kind === "slow" ? `${leader}, when last read` : leader;
}

export function showStanding(standing: Standing): void {
  const { status, token, trouble } = standing;
  const { link, role } = STATES[trouble?.kind ?? "well"];
  if (token !== undefined) showRole("This tab is the leader", true);
  else showRole(role);
  setText(byId("joined-heading"), link);
  setText(byId("leader"), leaderOf(standing));
  setText(byId("token"), String(token ?? status?.token ?? "none yet"));
  setText(byId("shared-count"), typeof status?.value === "number" ? String(status.value) : "0");
  const rows = (status?.history ?? []).slice(-MOST_TERMS).reverse();
  const cells = rows.map(({ token, label, end }) => [String(token), label, end].map((text) => element("td", "", text)));
  byId("terms").replaceChildren(...cells.map((row) => element("tr", "", ...row)));
  byId("history").hidden = rows.length === 0;
}
