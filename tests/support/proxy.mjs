// A fault-injecting HTTP proxy in front of a bucket from servers.mjs. The server still checks every signature.
//
//   const proxy = await startProxy(bucket);  t.after(() => proxy.stop());
//   new Leases({ store: s3(proxy.options) });
//   const rule = proxy.rule({ method: "PUT", key: /leases\//, nth: 2, reply: "cut" });
//   await rule.arrived;  rule.hits;  rule.remove();
//   proxy.log;                        // { method, key, query, headers, body, at, status, storeStatus, applied }
//   proxy.requests({ method: "PUT" });  proxy.count({ key: "leases/" });  proxy.clearLog();  proxy.clearRules();
//   proxy.outage(true);               // 503 for everything; or "drop", "hang", another status; false ends it
//   proxy.limitWrites();              // as on R2: 429 within 1 s of the last applied write to that key
//
// A rule matches by any of
//   method, key     key: a substring, a RegExp or a function
//   when(request)   any other test of a log entry
//   nth, times      from the nth match, for `times` matches. `nth` alone is that one; neither is all of them
// and acts by any of these, in this order. Where several rules apply, the later one wins each field.
//   delay: ms, before: async (request) => {}
//   answer: FAULT                   instead of forwarding
//   hold: true                      forwards only at `await rule.deliver()`, even if the client has gone or had `answer`
//   stripConditions: true | ["if-match"], requestHeaders: CHANGES       the request is signed afresh
//   after: async (request) => {}    once the store has answered, before the client hears
//   replyDelay: ms, weakEtags: true, replyHeaders: CHANGES
//   reply: FAULT                    instead of the store's reply
// FAULT is a status, { status, code, headers, body }, "drop" or "cut" (closes the connection), "hang" (never answers), or
// for `reply` "cut-body" (the headers and half the body). CHANGES is { name: value or null }, or edits the headers given.
import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { buffer } from "node:stream/consumers";
import { AwsV4Signer } from "aws4fetch";
import { sleep } from "./wait.mjs";

const CODES = {
  403: "AccessDenied",
  404: "NoSuchKey",
  409: "ConditionalRequestConflict",
  412: "PreconditionFailed",
  429: "TooManyRequests",
  501: "NotImplemented",
  503: "SlowDown",
};

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => {
    result.resolve = resolve;
  });
  return result;
}

function matches({ method, key, when }, request) {
  // A commit's copy of nothing, which tries the right to write a key, is not the write that a rule waits for.
  if (request.headers["x-amz-copy-source"]?.endsWith("/probe/nothing")) return false;
  if (method && method !== request.method) return false;
  if (typeof key === "string" && !request.key.includes(key)) return false;
  if (key instanceof RegExp && !key.test(request.key)) return false;
  if (typeof key === "function" && !key(request.key)) return false;
  return !when || when(request);
}

function changeHeaders(headers, changes = {}) {
  if (typeof changes === "function") return changes(headers);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) delete headers[name.toLowerCase()];
    else headers[name.toLowerCase()] = value;
  }
}

function faultReply(fault) {
  if (typeof fault === "string") return fault;
  const { status, code = CODES[status] ?? "InternalError", headers, body } = fault.status ? fault : { status: fault };
  return {
    status,
    headers: { "content-type": "application/xml", date: new Date().toUTCString(), ...headers },
    body: Buffer.from(body ?? `<Error><Code>${code}</Code><Message>Injected by the test proxy</Message></Error>`),
  };
}

function send(request, response, reply, { cutBody = false } = {}) {
  request.status = reply.status ?? reply;
  if (reply === "hang") return;
  if (reply === "drop" || reply === "cut") return response.destroy();
  const { connection: _connection, "transfer-encoding": _encoding, ...headers } = reply.headers;
  if (request.method !== "HEAD")
    headers["content-length"] = reply.body.length + (cutBody && !reply.body.length ? 1 : 0);
  response.sendDate = false;
  response.writeHead(reply.status, headers);
  if (cutBody) response.write(reply.body.subarray(0, reply.body.length >> 1), () => response.destroy());
  else response.end(reply.body);
}

async function signAgain({ method, url, body }, headers, { credentials, region }) {
  const names = headers.authorization?.match(/SignedHeaders=([^,]+)/)?.[1].split(";") ?? [];
  const signer = new AwsV4Signer({
    ...credentials,
    url: `http://${headers.host}${url}`,
    method,
    body,
    headers: Object.entries(headers).filter(([name]) => names.includes(name) || name.startsWith("x-amz-")),
    region,
    service: "s3",
    datetime: headers["x-amz-date"],
  });
  Object.assign(headers, Object.fromEntries((await signer.sign()).headers));
}

export async function startProxy(bucket) {
  const upstream = new URL(bucket.options.endpoint);
  const log = [];
  const rules = new Set();
  const lastWrites = new Map();
  let outage = false;
  let writeInterval = 0;

  async function forward(request, { stripConditions, requestHeaders }) {
    const headers = { ...request.headers, connection: "close" };
    delete headers.expect;
    delete headers["transfer-encoding"];
    for (const name of stripConditions === true ? ["if-match", "if-none-match"] : stripConditions || []) {
      delete headers[name];
    }
    changeHeaders(headers, requestHeaders);
    if ((stripConditions || requestHeaders) && headers.authorization) await signAgain(request, headers, bucket.options);

    // The client's Host header goes through, since it is signed. MinIO resets kept-alive connections under races,
    // so each request has a connection of its own.
    const { hostname, port } = upstream;
    const outgoing = httpRequest({ hostname, port, method: request.method, path: request.url, headers, agent: false });
    // A store that refuses early may close before it has read the body; its reply still counts.
    outgoing.on("error", () => {});
    const [incoming] = await once(outgoing.end(request.body), "response");
    const reply = { status: incoming.statusCode, headers: { ...incoming.headers }, body: await buffer(incoming) };
    request.storeStatus = reply.status;
    request.applied = reply.status < 300;
    return reply;
  }

  function forwardWithinLimit(request, actions) {
    if (!writeInterval || !["PUT", "DELETE"].includes(request.method)) return forward(request, actions);
    const last = lastWrites.get(request.key) ?? { appliedAt: -Infinity, turn: Promise.resolve() };
    lastWrites.set(request.key, last);
    const reply = last.turn.then(async () => {
      if (performance.now() - last.appliedAt < writeInterval) return faultReply(429);
      const reply = await forward(request, actions);
      if (request.applied) last.appliedAt = performance.now();
      return reply;
    });
    last.turn = reply.catch(() => {});
    return reply;
  }

  async function serve(request, response, actions) {
    if (actions.delay) await sleep(actions.delay);
    await actions.before?.(request);
    if (actions.answer) send(request, response, faultReply(actions.answer));
    if (actions.answer && !actions.held) return;
    await actions.held;
    const reply = await forwardWithinLimit(request, actions);
    await actions.after?.(request);
    if (actions.answer) return;

    if (actions.replyDelay) await sleep(actions.replyDelay);
    if (actions.weakEtags && request.method === "GET" && reply.headers.etag) {
      reply.headers.etag = `W/${reply.headers.etag}`;
    }
    changeHeaders(reply.headers, actions.replyHeaders);
    if (actions.reply === "cut-body") send(request, response, reply, { cutBody: true });
    else send(request, response, actions.reply ? faultReply(actions.reply) : reply);
  }

  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, async (incoming, response) => {
    const body = await buffer(incoming).catch(() => null);
    if (!body) return;
    const { method, url, headers } = incoming;
    const [path, query] = url.split("?");
    const key = decodeURIComponent(path).split("/").slice(2).join("/");
    const request = { method, url, key, query: new URLSearchParams(query), headers, body, at: performance.now() };
    request.applied = false;
    log.push(request);
    if (outage) return send(request, response, faultReply(outage === true ? 503 : outage));

    const applying = [...rules].filter((rule) => rule.claims(request));
    const served = serve(request, response, Object.assign({}, ...applying.map((rule) => rule.actions))).catch(
      (error) => {
        response.destroy();
        // A store that has stopped looks the same to the client. An error in a test's callback must fail the test.
        if (!["ECONNREFUSED", "ECONNRESET", "EPIPE"].includes(error.code)) throw error;
      },
    );
    for (const rule of applying) rule.serving.push(served);
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");

  function rule({ method, key, when, nth, times = nth ? 1 : Infinity, hold, ...actions }) {
    const arrived = deferred();
    const released = deferred();
    const first = nth ?? 1;
    let seen = 0;
    const handle = {
      actions: hold ? { ...actions, held: released.promise } : actions,
      serving: [],
      hits: 0,
      /** Resolves with the first request that the rule applies to. */
      arrived: arrived.promise,
      claims(request) {
        if (!matches({ method, key, when }, request) || ++seen < first || seen >= first + times) return false;
        handle.hits++;
        arrived.resolve(request);
        return true;
      },
      /** Forwards what the rule holds, and resolves once the store has answered. */
      async deliver() {
        released.resolve();
        await Promise.all(handle.serving);
      },
      remove: () => void rules.delete(handle),
    };
    rules.add(handle);
    return handle;
  }

  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const requests = (filter = {}) => log.filter((request) => matches(filter, request));
  return {
    endpoint,
    options: { ...bucket.options, endpoint },
    log,
    rule,
    requests,
    count: (filter) => requests(filter).length,
    clearLog: () => void log.splice(0),
    clearRules: () => rules.clear(),
    outage(fault = true) {
      outage = fault;
    },
    limitWrites(interval = 1000) {
      writeInterval = interval;
    },
    async stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
