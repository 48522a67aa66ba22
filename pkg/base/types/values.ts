// Durations, bodies, and what can be stored.

/**
 * A number of milliseconds, or text with a unit, such as "500ms", "30s", "1.5 min", "1h 30m" or "7 days". The units are
 * ms, s, m, h, d and w, or words such as sec, minutes and hours, in lower case.
 */
export type Duration = number | string;

/** An object's bytes, up to 64 MiB. Text is stored as UTF-8. */
export type Body = string | Uint8Array | ArrayBuffer | Blob;

type Callable = (...parameters: never[]) => unknown;

// Dates, Maps, Responses and the like all have methods, so ruling out functions rules them out too.
type AsJson<T> = unknown extends T
  ? T
  : T extends Callable | bigint | symbol
    ? never
    : T extends readonly (infer Item)[]
      ? readonly AsJson<Item>[]
      : T extends string | number | boolean // A branded one also extends object.
        ? T
        : { [Key in keyof T]: AsJson<T[Key]> };

// For a type parameter, which `AsJson` cannot look into.
type Json = undefined | null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/**
 * `T`, provided that it is JSON or undefined. A value or result may have 256 KiB, and be 100 levels deep.
 *
 * Whatever JSON would change, such as a Date, Map, class instance, bigint or NaN, does not compile or is INVALID. A
 * property that is undefined is left out. In a generic wrapper, type the result as `Storable<T>`, or constrain `T` to
 * JSON, which `update` requires.
 *
 * A stored number that JavaScript cannot hold, such as a 64-bit id from Rust, reads rounded. Writing the rounded number
 * back through that lease or `refresh` is INVALID, so store such ids as strings.
 */
export type Storable<T> = T & NoInfer<AsJson<T> | Json>;

/** The same, without undefined. */
export type Defined<T> = T & NoInfer<(AsJson<T> & (NonNullable<unknown> | null)) | Exclude<Json, undefined>>;
