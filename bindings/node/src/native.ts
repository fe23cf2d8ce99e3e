/** The addon. Nothing here is safe. */
import { existsSync } from "node:fs";
import { join } from "node:path";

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

/** A build from source leaves it beside this file. A release has one for each platform. */
function findAddon(): string {
  const own = join(__dirname, "tensorbuf.node");
  if (existsSync(own)) return own;
  const cpu = { x64: "x86_64", arm64: "aarch64" }[process.arch as string] ?? process.arch;
  const platform = `${systemName()}-${cpu}`;
  const prebuilt = join(__dirname, platform, "tensorbuf.node");
  if (!existsSync(prebuilt)) throw new Error(`tensorbuf has no prebuilt files for ${platform}`);
  return prebuilt;
}

function systemName(): string {
  if (process.platform !== "linux") return process.platform.replace("win32", "windows");
  const report = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return report.header.glibcVersionRuntime ? "linux" : "linux-musl";
}

// eslint-disable-next-line @typescript-eslint/no-require-imports
export const native = require(findAddon()) as Addon;
export const raw: Functions = native.raw;
