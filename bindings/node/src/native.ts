/** The addon. Nothing here is safe. */
import type { Functions, Pointer } from "./abi";

export type Slow =
  "CloneTensor" | "ConvertFile" | "FindTensor" | "OpenFileWithOptions" | "SaveTensors" | "Take";

interface Addon {
  raw: Functions;
  /** The same on Node's pool of threads. Keep the arguments alive until the status comes. */
  later: { [Name in Slow]: (...list: Parameters<Functions[Name]>) => Promise<number> };
  /** Has the handle released when the object is collected, and tells the collector of its bytes. */
  own(object: object, handle: number, bytes: number): void;
  disown(object: object): void;
  /** Has the TB_Buffer deleted when the object is collected. */
  ownBuffer(object: object, address: bigint): void;
  /** A buffer over all of a tensor's bytes, which takes the handle. */
  lend(handle: number, address: bigint, size: number): ArrayBuffer;
  copyBytes(address: Pointer, size: number | bigint): Buffer;
  addressOf(bytes: ArrayBufferView): bigint;
  /** Calls back when the fence is done, or cannot be watched. Until then Node keeps running. */
  watchFence(fence: number, callback: () => void): unknown;
  unwatch(watch: unknown): void;
}

// eslint-disable-next-line @typescript-eslint/no-require-imports
export const native = require("./tensorbuf.node") as Addon;
export const raw: Functions = native.raw;
