// Eight clients at one key. Runs in Node and in workerd.
export const text = (bytes) => new TextDecoder().decode(bytes ?? undefined);
export const append = (suffix) => (body) => text(body) + suffix;

export async function race(newObjects) {
  const racers = Array.from({ length: 8 }, newObjects);
  const read = (key) => racers[0].read(key);
  async function round(write) {
    const settled = await Promise.allSettled(racers.map(write));
    return { outcomes: settled.map(({ reason }) => reason?.code ?? "won"), body: text((await read("one")).body) };
  }

  const created = await round((objects, index) => objects.create("one", `create ${index}`));
  const { version } = await read("one");
  const replaced = await round((objects, index) => objects.replace("one", version, `replace ${index}`));
  await Promise.all(
    racers.map(async (objects, index) => {
      for (let count = 0; count < 3; count++) await objects.update("all", append(index));
    }),
  );
  return { created, replaced, letters: text((await read("all")).body) };
}
