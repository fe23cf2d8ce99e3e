/** JavaScript's typed arrays, and the element types that they hold. */
import { types } from "node:util";

import { invalid } from "./errors";
import { integers } from "./marshal";

export const ARRAYS = {
  uint8: Uint8Array,
  bool: Uint8Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

export type ArrayDType = keyof typeof ARRAYS;
export type ArrayOf<T extends ArrayDType> = InstanceType<(typeof ARRAYS)[T]>;
export type TypedArray = (typeof ARRAYS)[ArrayDType]["prototype"];

/** The type that holds each value of one that JavaScript lacks. */
export function nearestArrayType(dtype: string): ArrayDType {
  if (Object.hasOwn(ARRAYS, dtype)) return dtype as ArrayDType;
  return dtype.startsWith("int") ? "int8" : dtype.startsWith("uint") ? "uint8" : "float32";
}

/** An array's own getters could be made to lie. */
function builtIn(array: unknown, name: PropertyKey): unknown {
  return Reflect.get(Object.getPrototypeOf(Uint8Array.prototype), name, array);
}

export function byteLengthOf(array: ArrayBufferView): number {
  if (!types.isTypedArray(array)) throw new TypeError("the values must be a typed array");
  return builtIn(array, "byteLength") as number;
}

export function dtypeOf(array: ArrayBufferView): ArrayDType | "float16" {
  const name = String(builtIn(array, Symbol.toStringTag));
  return name.replace(/^Big|Clamped|Array$/g, "").toLowerCase() as ArrayDType;
}

export function areWhole(numbers: readonly unknown[]): boolean {
  return numbers.every((each) => Number.isSafeInteger(each) && !Object.is(each, -0));
}

/** A copy of a string's bytes, and one more so that even an empty one has an address. */
export function withNul(string: string | Uint8Array): Uint8Array {
  if (typeof string !== "string") return Uint8Array.from(Buffer.concat([string, Buffer.of(0)]));
  if (/\p{Surrogate}/u.test(string)) throw invalid("a string has a lone surrogate");
  return new TextEncoder().encode(string + "\0");
}

export function typedArrayOf(
  numbers: readonly unknown[],
  asFloats = !areWhole(numbers),
): TypedArray {
  const odd = numbers.findIndex((each) => typeof each !== "number");
  if (odd >= 0) throw new TypeError(`value ${odd} is not a number; give flat values and a shape`);
  const list = numbers as number[];
  return asFloats ? Float64Array.from(list) : integers("values", list);
}

export function arrayClass(dtype: string): new (source: number | ArrayBuffer) => TypedArray {
  if (!Object.hasOwn(ARRAYS, dtype)) throw invalid(`JavaScript has no array of ${dtype}`);
  return ARRAYS[dtype as ArrayDType] as never;
}
