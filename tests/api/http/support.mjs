import assert from "node:assert/strict";

export const KIB = 1024;
export const MIB = 1024 * KIB;

export const post = (key, { url = "http://shop.test/orders", headers, ...init } = {}) =>
  new Request(url, {
    method: "POST",
    body: "order",
    headers: { ...(key !== undefined && { "idempotency-key": key }), ...headers },
    ...init,
  });

export const bytesOf = async (response) => Buffer.from(await response.arrayBuffer());

export const never = () => assert.fail("the handler ran");

/** Gives the problem's members. */
export async function assertProblem(answer, status, code) {
  const response = await answer;
  assert.deepEqual([response.status, response.headers.get("content-type")], [status, "application/problem+json"]);
  const problem = await response.json();
  assert.deepEqual([problem.status, problem.code], [status, code]);
  return problem;
}
