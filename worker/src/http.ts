import { env } from "cloudflare:workers";
import { LeaseError } from "bucket-lease";

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const sha256 = (data: string | ArrayBuffer) =>
  crypto.subtle.digest("SHA-256", typeof data === "string" ? new TextEncoder().encode(data) : data);

/** Every route costs requests to the bucket, and one hands out a token, so none is open to the world. */
export async function authorize(request: Request): Promise<void> {
  if (!env.API_KEY) throw new HttpError(503, 'This Worker has no API key. Run "wrangler secret put API_KEY".');
  const given = await sha256(request.headers.get("authorization") ?? "");
  if (!crypto.subtle.timingSafeEqual(given, await sha256(`Bearer ${env.API_KEY}`))) {
    throw new HttpError(401, 'Send the header "Authorization: Bearer <API_KEY>".');
  }
}

const STATUS: Partial<Record<LeaseError["code"], number>> = {
  INVALID: 400,
  ABANDONED: 409,
  LOST: 409,
  MISMATCH: 422,
  BUSY: 503,
  EXPIRED: 503,
  FAILED: 503,
  UNAVAILABLE: 503,
  // The write may have landed, so the caller should look before repeating it.
  OUTCOME_UNKNOWN: 504,
};

export function errorResponse(error: unknown): Response {
  if (error instanceof HttpError) return Response.json({ message: error.message }, { status: error.status });
  if (!(error instanceof LeaseError)) throw error;
  const status = STATUS[error.code] ?? 500;
  const headers: HeadersInit = status === 503 ? { "retry-after": "1" } : {};
  return Response.json({ code: error.code, message: error.message }, { status, headers });
}
