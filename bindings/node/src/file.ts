import { fileURLToPath } from "node:url";

import * as abi from "./abi";
import { check } from "./errors";
import type { DType, SlowCall } from "./marshal";
import { callLater, callNow, checkedText, cString, dtypeNumber, Pointers, Struct } from "./marshal";
import { native, raw } from "./native";
import { adopt, handleOf, holding, make, Resource } from "./resource";
import type { Storage } from "./storage";
import { allocateLater, allocateNow, type Tensor } from "./tensor";

const { C } = abi;

export type Path = string | URL;
export type NamedTensors = Record<string, Tensor> | Iterable<readonly [string, Tensor]>;

export interface OpenOptions {
  /** Reads every tensor at once. They are then writable, and safe from changes to the file. */
  inMemory?: boolean;
  /** Maps the file so that its tensors are writable. The file stays as it is. */
  copyOnWrite?: boolean;
  /** A power of two. A tensor whose address is no multiple of it is copied. */
  alignment?: number;
}

/** The path's suffix names the format. */
export interface SaveOptions {
  /** A type for every floating-point or quantized tensor. A value that it would spoil is an error. */
  dtype?: DType;
  /** Shell patterns for the names of tensors that keep their type. */
  keepDtype?: readonly string[];
  /** Clamps such values instead. */
  saturate?: boolean;
  /** Deflates an npz. */
  compress?: boolean;
  /** Splits a larger safetensors model into shards. */
  maxShardBytes?: number;
  /** By default there is none, or a converted file keeps its own. */
  metadata?: Record<string, string> | Map<string, string>;
}

/** The named tensors of a file in any format that the library reads. They outlive it. */
export class TensorFile extends Resource {
  static readonly kind = C.KIND_FILE;

  /** Opens a file whose bytes are in memory. */
  static fromStorage(storage: Storage): TensorFile {
    return make(TensorFile, (out) =>
      raw.OpenFileFromStorage(handleOf("storage", storage), null, out),
    );
  }

  get #own(): number {
    return handleOf("the file", this);
  }

  /** A different name for each tensor, in the file's order. */
  keys(): string[] {
    const length = raw.FileTensorCount(this.#own);
    return Array.from({ length }, (_, index) => raw.FileTensorKey(this.#own, index) ?? "");
  }

  has(name: string): boolean {
    return raw.FileTensorIndex(this.#own, checkedText("the name", name)) >= 0;
  }

  /** The tensor with this name. It throws "NOT_FOUND" if there is none. */
  get(name: string): Tensor {
    return allocateNow((out) => ["FindTensor", this.#own, checkedText("the name", name), out]);
  }

  /** The same, for a format whose tensors are read and not mapped. */
  async getAsync(name: string): Promise<Tensor> {
    return holding([this], ([own = 0]) =>
      allocateLater((out) => ["FindTensor", own, checkedText("the name", name), out]),
    );
  }

  /** A copy of the metadata. A value that is no string is given as JSON. */
  metadata(): Map<string, string> {
    const { key, key_length, value, value_length } = abi.Metadata;
    const entry = new Struct(abi.Metadata);
    const text = (start: number, length: number) =>
      native.copyBytes(entry.word(start), entry.word(length)).toString();
    const entryAt = (_: unknown, index: number): [string, string] => {
      check(raw.FileMetadataAt(this.#own, index, entry));
      return [text(key, key_length), text(value, value_length)];
    };
    return new Map(Array.from({ length: raw.FileMetadataCount(this.#own) }, entryAt));
  }

  /** Saves the whole file in another format or type, a piece at a time. */
  convert(path: Path, options: SaveOptions = {}): void {
    callNow(convertCall(this.#own, path, options));
  }

  async convertAsync(path: Path, options: SaveOptions = {}): Promise<void> {
    return holding([this], ([own = 0]) => callLater(convertCall(own, path, options)));
  }
}

/** Opens a file, the index of a sharded model, or a model's folder. */
export function open(path: Path, options: OpenOptions = {}): TensorFile {
  const out = new BigUint64Array(1);
  callNow(openCall(path, options, out));
  return opened(out, options);
}

export async function openAsync(path: Path, options: OpenOptions = {}): Promise<TensorFile> {
  const out = new BigUint64Array(1);
  await callLater(openCall(path, options, out));
  return opened(out, options);
}

/** Saves tensors under their names. If it fails, what was at `path` stays as it was. */
export function save(path: Path, tensors: NamedTensors, options: SaveOptions = {}): void {
  const entries = entriesOf(tensors);
  const handles = entries.map(([name, tensor]) => handleOf(name, tensor));
  callNow(saveCall(path, entries, handles, options));
}

export async function saveAsync(
  path: Path,
  tensors: NamedTensors,
  options: SaveOptions = {},
): Promise<void> {
  const entries = entriesOf(tensors);
  const resources = entries.map(([, tensor]) => tensor);
  return holding(resources, (handles) => callLater(saveCall(path, entries, handles, options)));
}

function pathText(path: Path): string {
  return checkedText("the path", path instanceof URL ? fileURLToPath(path) : path);
}

function openCall(path: Path, options: OpenOptions, out: BigUint64Array): SlowCall {
  const { inMemory, copyOnWrite, alignment = 0 } = options;
  const flags = (inMemory ? C.OPEN_IN_MEMORY : 0) | (copyOnWrite ? C.OPEN_COPY_ON_WRITE : 0);
  const given = new Struct(abi.OpenOptions)
    .int32(abi.OpenOptions.flags, flags)
    .int64(abi.OpenOptions.alignment, alignment);
  return ["OpenFileWithOptions", pathText(path), given, out];
}

function opened([handle = 0n]: BigUint64Array, { inMemory }: OpenOptions): TensorFile {
  const spec = new Struct(abi.TensorSpec);
  let bytes = 0;
  for (let index = inMemory ? raw.FileTensorCount(handle) : 0; index-- > 0;) {
    if (raw.GetFileTensorSpec(handle, index, spec) === 0)
      bytes += Number(spec.word(abi.TensorSpec.byte_size));
  }
  return adopt(TensorFile, handle, Math.min(bytes, 2 ** 40));
}

function entriesOf<T>(
  named: Record<string, T> | Iterable<readonly [string, T]>,
): (readonly [string, T])[] {
  return Symbol.iterator in named ? [...named] : Object.entries(named);
}

function saveOptions(options: SaveOptions): Struct {
  const { dtype, keepDtype = [], saturate, compress, maxShardBytes = 0, metadata } = options;
  const fields = abi.SaveOptions;
  const patterns = [...keepDtype].map((pattern) => cString("keepDtype", pattern));
  const given = new Struct(fields)
    .int32(fields.flags, (saturate ? C.COPY_SATURATE : 0) | (compress ? C.SAVE_COMPRESS : 0))
    .int32(fields.dtype, dtypeNumber(dtype))
    .pointer(fields.keep_dtype, new Pointers(patterns))
    .int64(fields.keep_dtype_count, patterns.length)
    .int64(fields.max_shard_bytes, maxShardBytes);
  if (!metadata) return given;
  const entries = entriesOf(metadata).map(([key, value]) =>
    new Struct(abi.Metadata)
      .pointer(abi.Metadata.key, cString("a key of the metadata", key))
      .pointer(abi.Metadata.value, cString(`the metadata's ${key}`, value)),
  );
  return given
    .pointer(fields.metadata, new Pointers(entries))
    .int64(fields.metadata_count, entries.length);
}

function saveCall(
  path: Path,
  entries: (readonly [string, Tensor])[],
  handles: number[],
  options: SaveOptions,
): SlowCall {
  const names = new Pointers(entries.map(([name]) => cString("a name", name)));
  const list = BigUint64Array.from(handles, BigInt);
  return ["SaveTensors", pathText(path), names, list, list.length, saveOptions(options)];
}

function convertCall(own: number, path: Path, options: SaveOptions): SlowCall {
  const given = new Struct(abi.ConvertOptions).pointer(
    abi.ConvertOptions.save,
    saveOptions(options),
  );
  return ["ConvertFile", own, pathText(path), given];
}
