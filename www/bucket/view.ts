import { corsRule } from "../../pkg/cli/rules/cors-rule.js";
import { byId, setText } from "../dom.js";
import { type ElectionListener, type Settings, takePart } from "./election.js";
import { hideProblem, showFailure, showTrouble } from "./problems.js";
import { type Standing, showRole, showStanding } from "./standing.js";
import { linkTabs, openTab } from "./tabs.js";

const field = (id: string) => byId<HTMLInputElement>(`field-${id}`);

/** The only place where the page keeps keys. */
let session: { settings: Settings; stop: AbortController } | undefined;

function readForm(): Settings {
  const read = (id: string) => field(id).value.trim();
  const sessionToken = read("token");
  return {
    bucket: read("bucket"),
    endpoint: read("endpoint"),
    region: read("region"),
    prefix: read("prefix"),
    credentials: { accessKeyId: read("key"), secretAccessKey: read("secret"), ...(sessionToken && { sessionToken }) },
  };
}

function fillKeys(credentials?: Settings["credentials"]): void {
  field("key").value = credentials?.accessKeyId ?? "";
  field("secret").value = credentials?.secretAccessKey ?? "";
  field("token").value = credentials?.sessionToken ?? "";
}

/** Swaps the form for the election or back, and takes the focus along. The keys never stay in a hidden form. */
function showJoined(joined: boolean, keys?: Settings["credentials"]): void {
  byId("cancel").hidden = true;
  if (byId("settings").hidden === joined) return;
  byId("settings").hidden = joined;
  byId("joined").hidden = !joined;
  byId("standing").hidden = !joined;
  byId("how").hidden = joined;
  setText(byId("pop-up"), "");
  fillKeys(keys);
  // Keys come back with a problem, and a smooth scroll to the field would carry that off the screen.
  byId(joined ? "open-tab" : "field-key").focus({ preventScroll: keys !== undefined });
}

/** Waits for nothing: any release goes on in the background. */
function leave(keysToCorrect?: Settings["credentials"]): void {
  session?.stop.abort();
  session = undefined;
  hideProblem();
  showRole("Not connected");
  showJoined(false, keysToCorrect);
}

function listen(label: string, signal: AbortSignal): ElectionListener {
  const standing: Standing = { label, status: null, token: undefined, endedToken: undefined, trouble: undefined };
  function show(news: Partial<Standing>): void {
    if (signal.aborted) return;
    showJoined(true);
    showStanding(Object.assign(standing, news));
  }
  return {
    status: (status) => show({ status }),
    leading: (token) => show({ token, endedToken: standing.token ?? standing.endedToken }),
    trouble(trouble, origin) {
      show({ trouble });
      if (!signal.aborted) showTrouble(trouble, origin);
    },
  };
}

/** Replaces any attempt that is still connecting. */
async function join(settings: Settings): Promise<void> {
  leave();
  const stop = new AbortController();
  const label = field("label").value.trim();
  session = { settings, stop };
  setText(byId("joined-as"), `This tab is “${label}”, on the bucket “${settings.bucket}”.`);
  showRole("Connecting…");
  byId("cancel").hidden = false;
  try {
    await takePart(settings, label, listen(label, stop.signal), stop.signal);
  } catch (error) {
    if (stop.signal.aborted) return;
    leave(settings.credentials);
    showFailure(error, settings);
  }
}

async function copyRule(): Promise<void> {
  const rule = byId("cors-rule");
  try {
    await navigator.clipboard.writeText(rule.textContent ?? "");
    setText(byId("copied"), "Copied.");
  } catch {
    getSelection()?.selectAllChildren(rule);
    setText(byId("copied"), "The browser would not copy it. It is selected for you.");
  }
}

export function setUpBucketView(): void {
  field("label").value = `Tab ${100 + Math.floor(Math.random() * 900)}`;
  setText(byId("cors-rule"), JSON.stringify([corsRule([location.origin])], null, 2));
  setText(byId("cors-minio"), `MINIO_API_CORS_ALLOW_ORIGIN=${location.origin}`);

  byId("settings").addEventListener("submit", (event) => {
    event.preventDefault();
    void join(readForm());
  });
  byId("cancel").addEventListener("click", () => {
    leave();
    byId("join").focus();
  });
  byId("leave").addEventListener("click", () => leave());
  byId("copy").addEventListener("click", copyRule);
  byId("open-tab").addEventListener("click", () => {
    setText(
      byId("pop-up"),
      openTab() ? "" : "The browser blocked the new tab. Allow pop-ups for this page, and try again.",
    );
  });
  linkTabs(
    () => session?.settings,
    (settings) => {
      for (const id of ["bucket", "endpoint", "region", "prefix"] as const) field(id).value = settings[id];
      void join(settings);
    },
  );
}
