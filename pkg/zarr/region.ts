// Checks on a selection and its value. zarrita makes few, and writes garbage where they would have failed.
import type { Chunk, DataType, Readable, Scalar, Slice, Array as ZarrArray } from "zarrita";
import { invalid } from "../base/errors.js";

export type Selection = (Slice | number | null)[] | null;
export type Value<D extends DataType> = Scalar<D> | Chunk<D>;

export interface Region {
  /** With an entry for every dimension. */
  selection: (Slice | number)[];
  empty: boolean;
  /** Every chunk that it touches lies wholly inside it. */
  aligned: boolean;
}

export function checkRegion<D extends DataType>(
  array: ZarrArray<D, Readable>,
  given: Selection,
  value: Value<D>,
): Region {
  if (given !== null && !(Array.isArray(given) && given.length <= array.shape.length)) {
    throw invalid(`A selection is null, or a list of up to ${array.shape.length} indices, slices or nulls.`);
  }
  // Most likely an index that was never set, and zarrita would write the whole axis.
  if (given && Array.from<unknown>(given).includes(undefined)) {
    throw invalid("The selection has an entry that is undefined. Use null for a whole dimension.");
  }
  const spans = array.shape.map((length, axis) => span(given?.[axis] ?? null, length, array.chunks[axis] ?? length));
  const shape = spans.filter(({ pick }) => typeof pick !== "number").map(({ count }) => count);
  checkValue(array, shape, value);
  return {
    selection: spans.map(({ pick }) => pick),
    empty: shape.includes(0),
    aligned: spans.every(({ aligned }) => aligned),
  };
}

function span(given: Slice | number | null, length: number, chunk: number) {
  const aligned = (start: number, stop: number) => start % chunk === 0 && (stop % chunk === 0 || stop === length);
  if (typeof given === "number") {
    if (!Number.isInteger(given) || given < -length || given >= length) {
      throw invalid(`The index ${given} is not in a dimension of length ${length}.`);
    }
    const index = given < 0 ? given + length : given;
    return { pick: index, count: 1, aligned: aligned(index, index + 1) };
  }
  const bounds = given === null ? [] : [given.start, given.stop, given.step];
  const step = given?.step ?? 1;
  if (bounds.some((bound) => bound !== null && !Number.isInteger(bound)) || step < 1) {
    throw invalid("Make each slice with zarrita's `slice`, from whole numbers and with a step of 1 or more.");
  }
  const clamp = (bound: number) => Math.min(length, Math.max(0, bound < 0 ? bound + length : bound));
  const [start, stop] = [clamp(given?.start ?? 0), clamp(given?.stop ?? length)];
  const count = Math.max(0, Math.ceil((stop - start) / step));
  return { pick: { start, stop, step }, count, aligned: step === 1 && aligned(start, stop) };
}

function checkValue<D extends DataType>(array: ZarrArray<D, Readable>, shape: number[], value: Value<D>): void {
  const { dtype } = array;
  const numeric = /^(u?int|float)\d+$/.test(dtype);
  const big = /int64$/.test(dtype);
  if (typeof value !== "object") {
    const type = big ? "bigint" : numeric ? "number" : dtype === "bool" ? "boolean" : "string";
    if (typeof value !== type) {
      throw invalid(`A single value for an array of ${dtype} must be a ${type}, not ${typeof value}.`);
    }
    if (!fits(dtype, value)) throw invalid(`The value does not fit in ${dtype}. Use another value, or a wider type.`);
    return;
  }

  const { data, shape: actual, stride } = (value ?? {}) as Partial<Chunk<D>>;
  if (!data || !Array.isArray(actual) || !Array.isArray(stride) || stride.length !== actual.length) {
    throw invalid("The value must be a single one, or { data, shape, stride } as zarrita's `get` returns.");
  }
  if (`${actual}` !== `${shape}`) {
    throw invalid(`The value has the shape [${actual}], but the selection has [${shape}]. Make them the same.`);
  }
  // Bytes are copied as they are, so another element type would not be converted.
  const wanted = `${big ? "big" : ""}${dtype}array`;
  const tag = Object.prototype.toString.call(data).slice("[object ".length, -1);
  const width = elementBytes(dtype);
  const { BYTES_PER_ELEMENT } = data as { BYTES_PER_ELEMENT?: number };
  if (numeric ? tag.toLowerCase() !== wanted : width !== undefined && BYTES_PER_ELEMENT !== width) {
    if (!numeric) throw invalid(`The value's data must be zarrita's array type for ${dtype}, of the same width.`);
    throw invalid(`The value's data is of type ${tag}, but the array holds ${dtype}. Convert it first.`);
  }
  const last = shape.reduce((sum, count, axis) => sum + (count - 1) * (stride[axis] ?? 0), 0);
  if (!shape.includes(0) && (last >= data.length || stride.some((step) => !Number.isInteger(step) || step < 0))) {
    throw invalid(`The value's ${data.length} elements do not fill the shape [${shape}] with the stride [${stride}].`);
  }
}

/** A typed array would wrap or truncate an integer that does not fit. */
function fits(dtype: DataType, value: unknown): boolean {
  const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(dtype) ?? [];
  if (!bits) return true;
  if (typeof value !== "bigint" && !Number.isInteger(value)) return false;
  const whole = BigInt(value as number | bigint);
  return (unsigned ? BigInt.asUintN : BigInt.asIntN)(Number(bits), whole) === whole;
}

/** For booleans and fixed-width text. */
function elementBytes(dtype: DataType): number | undefined {
  const [, kind, length] = /^v2:([SU])(\d+)$/.exec(dtype) ?? [];
  return kind ? Number(length) * (kind === "U" ? 4 : 1) : dtype === "bool" ? 1 : undefined;
}
