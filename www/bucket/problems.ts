// Failures in the words of the form.
import type { LeaseError } from "bucket-lease";
import { byId, element, setText } from "../dom.js";
import { ConnectionError } from "./connection.js";
import type { Settings } from "./election.js";
import type { Trouble } from "./health.js";

const HEADINGS: Record<string, string> = {
  INVALID: "A setting needs correcting",
  DENIED: "The bucket refused the keys",
  UNSAFE_STORE: "This store is not safe for leases",
  CORRUPT: "Another object is in the way",
};

/** The library's messages name its options. */
const FIELDS: Record<string, string> = {
  bucket: "Bucket",
  region: "Region",
  endpoint: "Endpoint",
  prefix: "Prefix",
  label: "This tab’s name",
  accessKeyId: "Access key ID",
  secretAccessKey: "Secret access key",
  sessionToken: "Session token",
  credentials: "the keys",
};

/** Text between backticks is a field, or else code. */
function showProblem(heading: string, message: string, needsCors = false): void {
  const problem = byId("problem");
  const isNews = problem.hidden || byId("problem-heading").textContent !== heading;
  problem.hidden = false;
  byId("cors").hidden = !needsCors;
  setText(byId("problem-heading"), heading);
  if (problem.dataset.message !== message) {
    problem.dataset.message = message;
    const quoted = (text: string) =>
      Object.hasOwn(FIELDS, text) ? element("strong", "", `${FIELDS[text]}`) : element("code", "", text);
    byId("problem-message").replaceChildren(...message.split("`").map((text, at) => (at % 2 ? quoted(text) : text)));
  }
  if (isNews) problem.scrollIntoView({ block: "nearest" });
}

export function hideProblem(): void {
  byId("problem").hidden = true;
  byId("cors").hidden = true;
}

/** The library's messages open with the cause, which makes the heading. */
function showCause(message: string, needsCors = false): void {
  const [, cause = message, rest = ""] = message.match(/^(.+?)[.:] (.+)/s) ?? [];
  showProblem(cause.replaceAll("`", ""), rest.charAt(0).toUpperCase() + rest.slice(1), needsCors);
}

export function showTrouble(trouble: Trouble | undefined, origin: string): void {
  if (!trouble) hideProblem();
  else if (trouble.kind === "unwritable") {
    showCause(`${trouble.message} Nobody can lead until it takes them again, so this tab keeps trying.`);
  } else if (trouble.kind === "slow") {
    showProblem(
      "The store is slow",
      `${origin} takes seconds to answer. This page lags, and a leader may lose its lease.`,
    );
  } else {
    showProblem(
      "The store has stopped answering",
      `This tab keeps trying ${origin}, and will carry on when it is back.`,
    );
  }
}

function adviceOnAddress(origin: string, { endpoint }: Settings): string {
  if (!endpoint) return "Check `bucket` and `region`, and your connection.";
  const check = "Check the address and port in `endpoint`, and that the server is running.";
  if (origin.startsWith("https:")) return `${check} If it speaks plain HTTP, start the address with http://.`;
  return location.protocol === "https:" ? `${check} A page on HTTPS may be kept from using plain HTTP.` : check;
}

function showConnectionError({ reason, origin }: ConnectionError, settings: Settings): void {
  if (reason === "unreachable") {
    showProblem(
      "The store does not answer",
      `No usable answer came from ${origin}. ${adviceOnAddress(origin, settings)}`,
    );
    return;
  }
  const causes =
    "Either the bucket needs the CORS rule below, or the store or a gateway is sending an error, such as 502, that lacks CORS headers.";
  showProblem(
    "The store does not allow this page, or is failing",
    `${origin} answers, but the browser hides what it says. ${causes} A wrong \`bucket\` or \`region\` looks the same.`,
    true,
  );
}

export function showFailure(error: unknown, settings: Settings): void {
  const { code, message, cause } = error as LeaseError;
  if (error instanceof ConnectionError) showConnectionError(error, settings);
  else if (code === "MISCONFIGURED") showCause(message, /\bETag\b/.test(message));
  else if (code === "UNAVAILABLE" && cause instanceof Error) {
    showProblem("The store is failing", `${cause.message} Try again in a while.`);
  } else showProblem(HEADINGS[code] ?? "Something went wrong", message);
}
