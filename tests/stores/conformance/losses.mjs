// Lets a scenario lose the reply to a write that a store has accepted. `accepted` is awaited, and throws to lose it.

/** The store check's probes are no part of a scenario. */
const PROBE = /\/check(-copy)?\.json/;

export const losingFetch = (accepted) => async (url, init) => {
  const response = await fetch(url, init);
  const putsItem = init.headers["x-amz-target"]?.endsWith(".PutItem");
  const target = putsItem ? JSON.parse(new TextDecoder().decode(init.body)).Item.sk.S : url;
  if (!response.ok || !(putsItem || init.method === "PUT") || PROBE.test(target)) return response;
  const body = await response.arrayBuffer();
  await accepted();
  return new Response(body, response);
};

export const losingBinding = (binding, accepted) => ({
  ...Object.fromEntries(["head", "get", "delete", "list"].map((name) => [name, binding[name].bind(binding)])),
  async put(...given) {
    const object = await binding.put(...given);
    if (object) await accepted();
    return object;
  },
});
