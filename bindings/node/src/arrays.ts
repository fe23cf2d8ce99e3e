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

export function typedArrayOf(numbers: readonly unknown[]): TypedArray {
  const odd = numbers.findIndex((each) => typeof each !== "number");
  if (odd >= 0) throw new TypeError(`value ${odd} is not a number; give flat values and a shape`);
  const list = numbers as number[];
  return list.every(Number.isSafeInteger) ? integers("values", list) : Float64Array.from(list);
}

export function arrayClass(dtype: string): new (source: number | ArrayBuffer) => TypedArray {
  if (!Object.hasOwn(ARRAYS, dtype)) throw invalid(`JavaScript has no array of ${dtype}`);
  return ARRAYS[dtype as ArrayDType] as never;
}
