// What an error from node:http means.
import type { ClientRequest } from "node:http";
import type { TLSSocket } from "node:tls";
import { failed, type Reply } from "../../driver/backend.js";

const MAX_REASON_LENGTH = 32 * 1024;
/** OpenSSL's verdicts on a certificate, which Node gives as the error's code. */
const BAD_CERTIFICATE =
  /^(CERT_|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|INVALID_(CA|PURPOSE)$|PATH_LENGTH_EXCEEDED)|SELF_SIGNED_CERT/;
/** What OpenSSL makes of a reply in plain HTTP. */
const NOT_TLS = /wrong version number|packet length too long/;

const codeOf = (error: unknown): string => String((error as { code?: unknown } | null)?.code ?? "");

/** The server closed a kept-alive connection, and this request was the first to find out. */
export function isStaleConnection(error: unknown, request: ClientRequest | undefined): boolean {
  return request?.reusedSocket === true && ["ECONNRESET", "EPIPE"].includes(codeOf(error));
}

/** For the failures that come before any byte of the request is sent, and that no retry cures. */
export function misconfigured(error: unknown, request: ClientRequest | undefined): Reply | undefined {
  const message = advice(error, request?.socket as TLSSocket | null | undefined);
  return message === undefined ? undefined : failed("MISCONFIGURED", message);
}

function advice(error: unknown, socket: TLSSocket | null | undefined): string | undefined {
  const code = codeOf(error);
  if (code === "ERR_INVALID_PROTOCOL") {
    return "The `agent` is for the other protocol. Use node:https's Agent for an https endpoint, and node:http's for http.";
  }
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return 'The store\'s TLS certificate is for another host name. Check the `endpoint`, or set `addressing` to "path".';
  }
  if (code === "CERT_HAS_EXPIRED" || code === "CERT_NOT_YET_VALID") {
    return `The store's TLS certificate is not valid now (${code}). Renew it, or correct this machine's clock.`;
  }
  if (BAD_CERTIFICATE.test(code)) {
    const fix = "Name its authority's file in NODE_EXTRA_CA_CERTS, or give nodeHttp an `agent` with `ca`.";
    return `The store's TLS certificate is not trusted (${code}). ${fix}`;
  }
  const shookHands = socket?.authorized || socket?.authorizationError;
  if (!shookHands && NOT_TLS.test(String(error))) {
    return "The endpoint does not speak TLS. Check its port, or begin it with http:// if the store serves plain HTTP.";
  }
  return undefined;
}

/** The core removes the store's credentials from this text, and would not recognise one that had been cut short. */
export function unavailable(error: unknown): Reply {
  // An error that sums up several addresses has only a code.
  const reason = (error instanceof Error && error.message) || codeOf(error);
  if (!reason || reason.length > MAX_REASON_LENGTH) return failed("UNAVAILABLE", "request failed");
  // Node quotes a proxy's URL whole, password included.
  return failed("UNAVAILABLE", `request failed (${reason.replace(/\/\/.*@/s, "//")})`);
}
