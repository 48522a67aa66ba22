// Plays one scenario for each request, inside workerd.
import { azure, dynamodb, r2, s3 } from "bucket-lease";
import { play } from "./interpreter.mjs";
import { losingBinding, losingFetch } from "./losses.mjs";

const shared = {};

function open(name, env, accepted) {
  if (name === "r2") return r2(accepted ? losingBinding(env.BUCKET, accepted) : env.BUCKET);
  return { s3, azure, dynamodb }[name]({ ...env.STORES[name], fetch: accepted && losingFetch(accepted) });
}

export default {
  async fetch(request, env) {
    const { store, scope, steps } = await request.json();
    shared[store] ??= open(store, env);
    try {
      await play((accepted) => (accepted ? open(store, env, accepted) : shared[store]), scope, steps);
      return Response.json("passed");
    } catch (error) {
      return new Response(error.stack, { status: 500 });
    }
  },
};
