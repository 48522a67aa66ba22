// Which requests count as the same one, and which are refused.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Leases, memory } from "bucket-lease";
import { idempotent } from "bucket-lease/http";
import { sleep } from "../../support/wait.mjs";
import { assertProblem, MIB, never, post } from "./support.mjs";

/** `send` answers with the number of the handler's run, unless it is given another handler. */
function setUp(settings) {
  const leases = new Leases({ store: memory(), ...settings });
  let runs = 0;
  const send = (request, options, handler = () => new Response(`${++runs}`)) =>
    idempotent(leases, request, { scope: "ann", ...options }, handler);
  return { leases, send, run: async (...args) => Number(await (await send(...args)).text()) };
}

test("a key is the same quoted or bare, and its case matters", async () => {
  const { run } = setUp();
  for (const key of ["a-1", '"a-1"', '  "a-1" ', '"a-1";v=2']) assert.equal(await run(post(key)), 1, key);
  const others = ["A-1", "1.0", "1.00", "a b", '"a,\\"b"', "YQ==", "k".repeat(255)];
  for (const [index, key] of others.entries()) assert.equal(await run(post(key)), index + 2, key);
});

test("a bad key is 400, and is not echoed", async () => {
  const { send } = setUp();
  for (const key of ["", '""', '"open', 'a"b', "a, b", '"a", "b"', "é", '"é"', "a\tb", "hunter2".repeat(40)]) {
    const { detail } = await assertProblem(send(post(key), {}, never), 400, "KEY_INVALID");
    assert.doesNotMatch(detail, /hunter2/);
  }
});

test("without a key, or with a safe method, the handler runs each time and the store is left alone", async () => {
  const { send, run } = setUp({ onEvent: (event) => events.push(event) });
  const events = [];
  assert.deepEqual([await run(post()), await run(post())], [1, 2]);
  assert.equal(await run(post("k", { method: "GET", body: null })), 3);
  assert.equal(await run(post(undefined, { method: "OPTIONS" }), { required: true }), 4);
  await assertProblem(send(post(), { required: true }, never), 400, "KEY_MISSING");
  assert.deepEqual(events, []);
});

test("scopes share nothing with each other or with once, and no event shows a scope or key", async () => {
  const events = [];
  const { leases, run } = setUp({ onEvent: (event) => events.push(event) });
  await leases.once("b/c", () => "mine");
  const pairs = [
    ["a", "b/c"],
    ["a/b", "c"],
    ["a", "c"],
    ["secret", "secret"],
    ["é".repeat(1024), "k".repeat(255)],
  ];
  for (const _ of ["first", "again"]) {
    for (const [index, [scope, key]] of pairs.entries()) assert.equal(await run(post(key), { scope }), index + 1);
  }
  assert.doesNotMatch(JSON.stringify(events), /secret/);
});

test("another method, path, query or body is 422, and another origin or header is not", async () => {
  const { send, run } = setUp();
  await run(post("k"));
  const urls = ["http://shop.test/refunds", "http://shop.test/orders?a=1"].map((url) => ({ url }));
  for (const change of [{ method: "PATCH" }, { body: "order " }, { body: null }, ...urls]) {
    await assertProblem(send(post("k", change), {}, never), 422, "KEY_REUSED");
  }
  assert.equal(await run(post("k", { url: "https://eu.shop.test:8443/orders", headers: { "x-try": "2" } })), 1);
});

test("JSON is compared as JSON, to the last digit", async () => {
  const { send, run } = setUp();
  const json = (key, body, type = "application/json; charset=utf-8") =>
    post(key, { body, headers: { "content-type": type } });
  const same = [
    ['{"a":1,"b":2}', '{ "b": 2, "a": 1 }'],
    ['[{"é":"\\"1","__proto__":null}]', '[{"__proto__":null,"\\u00e9":"\\u00221"}]\n'],
    ["[100, 0.50, 0]", "[1E+2, 5e-1, 0.0]"],
    ["not JSON", "not JSON"],
  ];
  for (const [index, bodies] of same.entries()) {
    for (const body of bodies) assert.equal(await run(json(`same-${index}`, body)), index + 1, body);
  }
  const padding = " ".repeat(MIB);
  const different = [
    ['{"id":9007199254740993}', '{"id":9007199254740992}'],
    ["0.1", "0.10000000000000001"],
    ["1e400", "1e401"],
    ["1e9007199254740993", "1e9007199254740992"],
    ["10", "1"],
    ["-1", "1"],
    ["[1,2]", "[2,1]"],
    ["1", '"n1e0"'],
    ['{"__proto__":1}', '{"__proto__":2}'],
    ['{"a":1,"a":2}', '{"a":2}'],
    ["01", "1"],
    ['"\\ud800"', '"\\ud801"'],
    [Uint8Array.of(34, 0xfe, 34), Uint8Array.of(34, 0xff, 34)],
    [`${padding}1`, `1${padding}`],
    ["[1]", "[ 1 ]", "text/plain"],
  ];
  for (const [index, [first, second, type]] of different.entries()) {
    await run(json(`different-${index}`, first, type));
    await assertProblem(send(json(`different-${index}`, second, type), {}, never), 422, "KEY_REUSED");
  }
  const patch = (body) => run(json("patch", body, "application/merge-patch+json"));
  assert.equal(await patch("[1]"), await patch("[ 1 ]"));
});

test("a JSON body matches a record that holds the fingerprint of its bytes", async () => {
  const { send, run } = setUp();
  const [body, headers] = ['{ "b": 2, "a": 1 }', { "content-type": "application/json" }];
  assert.deepEqual([await run(post("k", { body })), await run(post("k", { body, headers }))], [1, 1]);
  await assertProblem(send(post("k", { body: "{}", headers }), {}, never), 422, "KEY_REUSED");
});

test("408, 425 and 429 are not stored", async () => {
  const { send, run } = setUp();
  for (const [index, status] of [408, 425, 429].entries()) {
    assert.equal((await send(post(`${status}`), {}, () => new Response("later", { status }))).status, status);
    assert.equal(await run(post(`${status}`)), index + 1);
  }
});

test("a multipart form is compared by its fields, whatever its boundary", async () => {
  const { send, run } = setUp();
  function upload({ note = "hello", bytes = [0xff], name = "a.bin" } = {}) {
    const body = new FormData();
    body.set("note", note);
    body.set("file", new Blob([Uint8Array.from(bytes)]), name);
    return post("k", { body });
  }
  const [first, second] = [upload(), upload()];
  assert.notEqual(first.headers.get("content-type"), second.headers.get("content-type"));
  assert.equal(await run(first, {}, async (request) => new Response((await request.formData()).get("note").length)), 5);
  assert.equal(await run(second), 5);
  for (const change of [{ note: "bye" }, { bytes: [0xfe] }, { name: "b.bin" }]) {
    await assertProblem(send(upload(change)), 422, "KEY_REUSED");
  }
  const headers = { "content-type": "multipart/form-data; boundary=x" };
  await assertProblem(send(post("other", { headers })), 400, "FORM_INVALID");
});

test("the handler gets the very request, and both bodies outlast a garbage collection", async () => {
  setFlagsFromString("--expose-gc");
  const collect = async () => {
    runInNewContext("gc")();
    await sleep(20);
  };
  const request = post("k");
  const response = await setUp().send(request, {}, async (given) => {
    assert.equal(given, request);
    await collect();
    return new Response(await given.text());
  });
  await collect();
  assert.equal(await response.text(), "order");
});

test("a body over 16 MiB is 413, though it has no length and no end", async () => {
  const { send, run } = setUp();
  const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(MIB)) });
  await assertProblem(send(post("k", { body, duplex: "half" }), {}, never), 413, "REQUEST_TOO_LARGE");
  assert.equal(await run(post("k", { body: new Uint8Array(16 * MIB) })), 1);
});

test("a mistake of the server's is thrown, with its fix", async () => {
  const { leases, send } = setUp();
  const used = post("k");
  await used.text();
  const refuse = () => {
    throw new TypeError("Illegal invocation");
  };
  for (const [call, message] of [
    [() => send(post("k"), { scope: undefined }), /`scope` must be a string/],
    [() => send(post(), { scope: "" }), /1 to 1,024 characters, not 0/],
    [() => send(post("k"), { scope: "s".repeat(1025) }), /not 1025/],
    [() => send(post("k"), { requierd: true }), /no option "requierd"/],
    [() => send(post("k"), { required: "false" }), /must be a boolean/],
    [() => send(post("k"), { keep: "24" }, never), /keep must be a duration/],
    [() => send(post("k"), { waitUntil: refuse }, never), /ctx\.waitUntil\(work\)/],
    [() => send({ raw: post("k") }), /c\.req\.raw/],
    [() => send(used), /read already/],
    [() => send(post("k"), {}, () => {}), /must return a Response/],
    [() => idempotent(leases, post("k"), never), /options before any function/],
    [() => idempotent(memory(), post("k"), { scope: "a" }, never), /takes a `Leases`/],
  ]) {
    await assert.rejects(call, { code: "INVALID", message });
  }
});
