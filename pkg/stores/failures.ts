// Failures of `fetch` that a retry would only meet again.
import { failed, type Reply } from "../driver/backend.js";

/** By the codes and words of Node, Bun, Deno and workerd. */
const LASTING: [sign: RegExp, advice: string][] = [
  [
    /Too many (subrequests|API requests by single worker)/i,
    "The Worker has used up its subrequests. Do less in one invocation, or raise the limit.",
  ],
  [
    /SELF_SIGNED_CERT|CERT_(HAS_EXPIRED|NOT_YET_VALID|ALTNAME_INVALID)|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|invalid peer certificate|certificate is not trusted/,
    "The server's certificate was refused. Check the endpoint's host, or trust the certificate's issuer.",
  ],
  [
    /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|InvalidContentType/,
    "The server does not speak TLS on that port. Start the endpoint with http://, or correct the port.",
  ],
];

/**
 * `why` is the message, and `codes` any more that the runtime said. No failure here proves that nothing was sent, since
 * a wrapper around `fetch` may have tried before. To the core OUTCOME_UNKNOWN means that, and not to try again.
 */
export function unanswered(why: string, codes = ""): Reply {
  const advice = LASTING.find(([sign]) => sign.test(`${why} ${codes}`))?.[1];
  return advice ? failed("OUTCOME_UNKNOWN", `${advice} The error was: ${why}`) : failed("UNAVAILABLE", why);
}
