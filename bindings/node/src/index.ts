/** Hold, share and free buffers and tensors across languages, with no copy. */
export type { ArrayDType, ArrayOf, TypedArray } from "./arrays";
export { concatenate, type JoinOptions, stack } from "./batch";
export { type Code, TensorbufError } from "./errors";
export { Fence, Signal } from "./fence";
export type { NamedTensors, OpenOptions, Path, SaveOptions } from "./file";
export { open, openAsync, save, saveAsync, TensorFile } from "./file";
export type { DType } from "./marshal";
export { liveHandles, type MemoryStats, memoryStats } from "./memory";
export type { Access, CastOptions, Quantization, TakeOptions } from "./options";
export type { Resource } from "./resource";
export { NativeBuffer, Storage } from "./storage";
export { Tensor, type TensorLike } from "./tensor";
