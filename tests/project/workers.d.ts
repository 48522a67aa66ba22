// Apart from prelude.d.ts, since a module cannot declare another.
declare module "cloudflare:workers" {
  export const env: Env;
}
