import assert from "node:assert/strict";

const NEXT_WRITE = { method: "PUT", key: /^log$/, nth: 1 };

const text = (body) => (body ? new TextDecoder().decode(body) : "");
const append = ({ leases }, letter) => leases.objects.update("log", (body) => text(body) + letter);

export default (test) => {
  test("versions and headers mean the same to both", async ({ first, second }) => {
    const headers = { contentType: "text/plain", metadata: { owner: "first" } };
    const { version } = await first.leases.objects.create("log", "a", headers);
    await assert.rejects(second.leases.objects.create("log", "b"), { code: "EXISTS" });
    const replaced = await second.leases.objects.replace("log", version, "b");
    await assert.rejects(first.leases.objects.replace("log", version, "c"), { code: "CONFLICT" });
    const read = await first.leases.objects.read("log");
    assert.deepEqual([text(read.body), read.version, read.headers], ["b", replaced.version, headers]);
  });

  test("racing updates each apply once", async ({ first, second, bucket }) => {
    await Promise.all([..."abcdef"].map((letter, index) => append(index % 2 ? second : first, letter)));
    assert.equal([...(await bucket.text("log"))].sort().join(""), "abcdef");
  });

  test("an update that landed unanswered is not repeated after another", async ({ first, second, bucket }) => {
    await append(first, "a");
    first.proxy.rule({ ...NEXT_WRITE, after: () => append(second, "c"), reply: "cut" });
    await append(first, "b");
    assert.equal(await bucket.text("log"), "abc");
  });

  test("an update that never landed is redone after another", async ({ first, second, bucket }) => {
    await append(first, "a");
    first.proxy.rule({ ...NEXT_WRITE, before: () => append(second, "c"), answer: "drop" });
    await append(first, "b");
    assert.equal(await bucket.text("log"), "acb");
  });

  test("a create that landed unanswered succeeds after an update", async ({ first, second, bucket }) => {
    first.proxy.rule({ ...NEXT_WRITE, after: () => append(second, "b"), reply: "cut" });
    await first.leases.objects.create("log", "a");
    assert.equal(await bucket.text("log"), "ab");
  });
};
