// What every runtime does with the package that it loaded: a term, a rival, a fenced write and a commit.
export async function exercise({ Leases, LeaseError, s3 }, options) {
  const leases = new Leases({ store: s3(options) });
  const codeOf = (promise) => promise.catch((error) => (error instanceof LeaseError ? error.code : String(error)));

  const first = await leases.acquire("job", { ttl: "5 min" });
  const rival = await codeOf(leases.acquire("job"));
  await leases.revoke("job");
  const token = await leases.withLease("job", { ttl: "5 min" }, async (second) => {
    await second.commit([{ key: "made.txt", body: "héllo" }], { value: "second" });
    return second.token;
  });
  return { rival, stale: await codeOf(first.setValue("first")), step: token - first.token, token };
}
