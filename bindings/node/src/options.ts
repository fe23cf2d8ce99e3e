/** The options of a tensor's calls, and their forms in C. */
import { C } from "./abi";
import { invalid } from "./errors";
import { type DType, dtypeNumber, type SlowCall } from "./marshal";

/** How values are converted. By default, as NumPy does. */
export interface CastOptions {
  /** A value beyond the target's range becomes its nearest finite value. */
  saturate?: boolean;
  /** Quantizing rounds ties away from zero, as TensorFlow Lite does. */
  tiesAway?: boolean;
}

export interface TakeOptions extends CastOptions {
  axis?: number;
  /** By default the source's type, or float32 if that is quantized. */
  dtype?: DType;
}

/** What a tensor's integers stand for: scale * (integer - zero point). */
export interface Quantization {
  /** One, or one for each position along `axis`, or one for each block. */
  scales: Iterable<number>;
  /** As many, or none for zeros. */
  zeroPoints?: Iterable<number | bigint>;
  axis?: number;
  /** How many neighbours along the axis share them, if it is blockwise. */
  blockSize?: number;
}

/** Others' reads wait for a pending write, and their writes wait for a pending read too. */
export type Access = "read" | "write";

export function accessNumber(access: Access): number {
  if (access !== "read" && access !== "write") throw invalid('access must be "read" or "write"');
  return access === "read" ? C.ACCESS_READ : C.ACCESS_WRITE;
}

export function castFlags({ saturate, tiesAway }: CastOptions): number {
  return (saturate ? C.COPY_SATURATE : 0) | (tiesAway ? C.COPY_TIES_AWAY : 0);
}

export function takeCall(
  own: number,
  picks: number,
  options: TakeOptions,
): (out: BigUint64Array) => SlowCall {
  return (out) => [
    "Take",
    own,
    options.axis ?? 0,
    picks,
    dtypeNumber(options.dtype),
    castFlags(options),
    out,
  ];
}
